package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	code        = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the anchors that GitHub generates for the page's headings.
func (p page) anchors() (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// links returns the targets of the page's links into the repository, as paths from its root.
func (p page) links() (links []string) {
	for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(p.prose, ""), -1) {
		if target := match[1]; strings.HasPrefix(target, "#") {
			links = append(links, p.path+target)
		} else if !strings.Contains(target, "://") {
			links = append(links, path.Join(path.Dir(p.path), target))
		}
	}
	return links
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := append(readPages(t), readPage(t, "CHANGELOG.md"))
	anchors := map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for _, target := range p.links() {
			file, anchor, hasAnchor := strings.Cut(target, "#")
			if _, err := os.Stat(path.Join(root, file)); err != nil || hasAnchor && !slices.Contains(anchors[file], anchor) {
				t.Errorf("%s: there is no %s", p.path, target)
			}
		}
	}
}

func TestReadmeListsEachPageOnce(t *testing.T) {
	readme := readPage(t, "README.md")
	for _, p := range readPages(t) {
		row := regexp.MustCompile(`(?m)^\| \[[^]]*\]\(` + regexp.QuoteMeta(p.path) + `\) \|`)
		if n := len(row.FindAllString(readme.prose, -1)); n != 1 && p.path != readme.path {
			t.Errorf("the README has %d rows for %s", n, p.path)
		}
	}
}
