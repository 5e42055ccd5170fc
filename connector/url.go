package connector

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// LocalScheme is an optional prefix for a path under the root of a local connection.
// local://a.csv means the same as a.csv.
const LocalScheme = "local://"

var (
	urlScheme    = regexp.MustCompile(`^[a-z][a-z0-9+]+://`)
	urlPassword  = regexp.MustCompile(`^([^/]*//[^/:@]*):[^/]*@`)
	urlSignature = regexp.MustCompile(`(?i)\?(.*&)?(sig|(x-amz-|x-goog-)?signature)=.*`)
)

// IsURL reports whether a path is a URL for a [Remote], such as s3://bucket/a.csv.
func IsURL(path string) bool {
	return urlScheme.MatchString(path) && !strings.HasPrefix(path, LocalScheme)
}

// Locate finds the remote that holds a URL. It returns the remote's index, and the root with which
// the URL starts. If several roots match, the longest wins.
//
// It fails with [ErrOutsideRoot] if no root matches, or if the URL has a ".." element. It fails with
// [ErrInvalid] if the URL is signed, or if it matches remotes that are [Hosted] at different endpoints.
func Locate(remotes []Remote, url string) (index int, root string, _ error) {
	var allRoots []string
	endpoints := map[string]bool{} // of the remotes that match
	for i, remote := range remotes {
		for _, candidate := range remote.Roots() {
			allRoots = append(allRoots, candidate)
			if !strings.HasPrefix(url+"/", candidate) {
				continue
			}
			if hosted, ok := remote.(Hosted); ok {
				endpoints[hosted.Endpoint()] = true
			}
			if len(candidate) > len(root) {
				index, root = i, candidate
			}
		}
	}

	redacted := redactURL(url)
	switch {
	case urlSignature.MatchString(url):
		return 0, "", Errorf(ErrInvalid, "the URL of %q is signed; leave out its query, and give the credentials to a connection", redacted)
	case len(allRoots) == 0:
		return 0, "", Errorf(ErrOutsideRoot, "%q can be reached only through a connection to its bucket or server, and none is configured", redacted)
	case root == "":
		slices.Sort(allRoots)
		return 0, "", Errorf(ErrOutsideRoot, "%q is outside what the connections reach: %s", redacted, strings.Join(slices.Compact(allRoots), ", "))
	case slices.Contains(strings.Split(url, "/"), ".."):
		return 0, "", Errorf(ErrOutsideRoot, `%q has "..": a URL cannot lead outside %s`, redacted, root)
	case len(endpoints) > 1:
		return 0, "", Errorf(ErrInvalid, "%q matches connections to different servers or accounts; "+
			"give them prefixes that do not overlap, or put them in separate configuration files", redacted)
	}
	return index, root, nil
}

// redactURL removes a password and a signed query from a URL, so that it can be shown in a message.
func redactURL(url string) string {
	unsigned := urlSignature.ReplaceAllString(url, "")
	return urlPassword.ReplaceAllString(unsigned, "$1@")
}

// Remotes returns the connections that are a [Remote], with their names, sorted by name.
func (cs Connections) Remotes() (names []string, remotes []Remote) {
	for _, name := range slices.Sorted(maps.Keys(cs)) {
		if remote, ok := cs[name].(Remote); ok {
			names = append(names, name)
			remotes = append(remotes, remote)
		}
	}
	return names, remotes
}

// A URLReader is a connection that reads URLs through other connections, as the local one does.
type URLReader interface {
	// ReadThrough adds remotes whose URLs the connection may read. [Load] calls it with every
	// [Remote] in the configuration, before the connection is used.
	ReadThrough(remotes ...Remote)

	// Remotes returns all the remotes whose URLs the connection may read.
	Remotes() []Remote
}
