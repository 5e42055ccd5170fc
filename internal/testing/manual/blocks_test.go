package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// wrappers make a whole berth.json of each kind of JSON block.
var wrappers = map[string]string{
	"json":            `%s`,
	"json connection": `{"connections": {"local": {"connector": "local", "root": ".", %s}}}`,
	"json tables":     `{"connections": {"local": {"connector": "local", "root": ".", "tables": {%s}}}}`,
}

var clonePath = regexp.MustCompile(`(?:\./|\.ci/)[\w/-]*`)

func TestBlocksRun(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	env := installCommand(t)
	for _, p := range readPages(t) {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			s := newShell(t, env, p.fixture)
			for _, b := range p.blocks {
				if err := s.follow(b); err != nil {
					t.Errorf("%s: %v", b.at, err)
				}
			}
		})
	}
}

// follow does with a block what the package's comment says.
func (s *shell) follow(b block) error {
	name, isFile := strings.CutPrefix(b.mark, "file=")
	switch kind := b.kind(); {
	case isFile:
		return s.save(name, b.text)
	case kind == "sh":
		return s.run(b.text)
	case kind == "sh parsed":
		return s.parse(b.text)
	case kind == "sh clone":
		return checkPaths(b.text)
	case kind == "sql":
		return s.explain(b.text)
	case wrappers[kind] != "":
		return s.load(fmt.Sprintf(wrappers[kind], b.text))
	case kind == "text output":
		return s.printed(b.text)
	case kind == "go", kind == "text", kind == "mermaid", b.mark == "unchecked":
		return nil
	default:
		return fmt.Errorf("a block marked %q has no check; see internal/testing/manual/doc.go", kind)
	}
}

func checkPaths(commands string) error {
	for _, path := range clonePath.FindAllString(commands, -1) {
		if _, err := os.Stat(filepath.Join(root, path)); err != nil {
			return err
		}
	}
	return nil
}

var parameter = regexp.MustCompile(`@(\w+)`)

func (s *shell) explain(program string) error {
	command := "berth query --explain -f block.sql"
	for _, match := range parameter.FindAllStringSubmatch(program, -1) {
		command += " --param " + match[1] + "=1"
	}
	if err := s.save("block.sql", program); err != nil {
		return err
	}
	return s.run(command)
}

// load asks for a load that is not there. The command refuses that only once it has
// checked every connection and load, which contacts nothing.
func (s *shell) load(config string) error {
	if err := s.save("block.json", config); err != nil {
		return err
	}
	if err := s.run("berth -c block.json sync absent"); !strings.Contains(s.output, "the configuration has no") {
		return fmt.Errorf("it does not load: %w", err)
	}
	return nil
}

func (s *shell) printed(want string) error {
	pattern := `\A` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".+") + `\z`
	if !regexp.MustCompile(pattern).MatchString(s.output) {
		return fmt.Errorf("the output was:\n%s", s.output)
	}
	return nil
}
