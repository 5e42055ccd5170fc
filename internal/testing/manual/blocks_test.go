package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// wrappers has, for each kind of JSON block, a template that makes it a complete berth.json.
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
	for _, p := range append(readPages(t), readReleasedManual(t).pages...) {
		t.Run(p.path, func(t *testing.T) {
			t.Parallel()
			s := newShell(t, env, p.fixture)
			for _, b := range p.blocks {
				if err := s.check(b); err != nil {
					t.Errorf("%s: %v", b.position, err)
				}
			}
		})
	}
}

// check saves, runs or verifies a block, as the package comment describes.
func (s *shell) check(b block) error {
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
		return s.checkConfig(fmt.Sprintf(wrappers[kind], b.text))
	case kind == "text output":
		return s.checkOutput(b.text)
	case kind == "go", kind == "text", kind == "mermaid", b.mark == "unchecked":
		return nil
	default:
		return fmt.Errorf("a block marked %q has no check; see internal/testing/manual/doc.go", kind)
	}
}

// checkPaths verifies that the paths in some commands exist in the repository.
func checkPaths(commands string) error {
	for _, path := range clonePath.FindAllString(commands, -1) {
		if _, err := os.Stat(filepath.Join(root, path)); err != nil {
			return err
		}
	}
	return nil
}

var parameter = regexp.MustCompile(`@(\w+)`)

// explain has the command check an SQL program without running it.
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

// checkConfig verifies a configuration by asking the command to run a load that does not exist.
// The command reports that only after it has validated every connection and load, and it contacts no server to do so.
func (s *shell) checkConfig(config string) error {
	if err := s.save("block.json", config); err != nil {
		return err
	}
	if err := s.run("berth -c block.json sync absent"); !strings.Contains(s.output, "the configuration has no") {
		return fmt.Errorf("it does not load: %w", err)
	}
	return nil
}

// checkOutput compares the output of the last commands with want, in which … matches any text within a line.
func (s *shell) checkOutput(want string) error {
	pattern := `\A` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".+") + `\z`
	if !regexp.MustCompile(pattern).MatchString(s.output) {
		return fmt.Errorf("the output was:\n%s", s.output)
	}
	return nil
}
