package vfs

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// An Overlay is an [FS] that shows renames which have not happened yet. Its reading methods show
// files under the names that they are going to have. Its other methods go straight to the base.
//
// Each [Redirect] names the very file that it is about, and stops applying once that file has left
// its place. So an Overlay stays right while the renames are being done, and afterwards.
// It is safe for concurrent use.
type Overlay struct {
	FS
	*overlayState
}

// A Redirect says what an [Overlay] shows at one name.
type Redirect struct {
	// Source is where the file that is shown lies in the base. If it is empty, the file at the name is hidden.
	Source string

	// These identify the file that is shown or hidden.
	Inode          uint64
	Size, Modified int64
}

func (r Redirect) isAbout(info Info) bool {
	return info.Mode.IsRegular() && info.Inode == r.Inode && info.Size == r.Size && info.Modified == r.Modified
}

type overlayState struct {
	mu        sync.RWMutex
	redirects map[string]Redirect
	children  map[string]map[string]bool // for each directory, the names in it that are redirected or lead to such a name
	emptied   map[string]bool            // the directories that are hidden if they are empty

	resolvedDirs sync.Map // caches Resolve
}

// NewOverlay returns an Overlay that shows base as it is. It allocates little until it is changed.
func NewOverlay(base FS) *Overlay { return &Overlay{FS: base, overlayState: new(overlayState)} }

// On returns an Overlay that always shows the same changes as o, on another view of o's base.
func (o *Overlay) On(base FS) *Overlay { return &Overlay{FS: base, overlayState: o.overlayState} }

// Redirect changes what is shown at name, whose links must be resolved. The directories above
// name are shown even if they do not exist.
func (o *Overlay) Redirect(name string, r Redirect) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.redirects == nil {
		o.redirects = map[string]Redirect{}
	}
	o.redirects[name] = r
	o.addChild(name)
}

// HideIfEmpty hides a directory, whose links must be resolved, for as long as nothing is shown in it.
func (o *Overlay) HideIfEmpty(dir string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.emptied == nil {
		o.emptied = map[string]bool{}
	}
	o.emptied[dir] = true
	o.addChild(dir)
}

func (s *overlayState) addChild(name string) {
	if s.children == nil {
		s.children = map[string]map[string]bool{}
	}
	for name != "." {
		dir, base := splitName(name)
		siblings, isKnown := s.children[dir]
		if !isKnown {
			siblings = map[string]bool{}
			s.children[dir] = siblings
		}
		siblings[base] = true
		if isKnown {
			return
		}
		name = dir
	}
}

// splitName splits a clean name into its directory and its last element.
func splitName(name string) (dir, base string) {
	if i := strings.LastIndexByte(name, '/'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return ".", name
}

// Become makes o show what other shows, in one step. other must not be used afterwards.
func (o *Overlay) Become(other *Overlay) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.redirects, o.children, o.emptied = other.redirects, other.children, other.emptied
	o.resolvedDirs.Clear()
}

// IsEmpty reports whether o shows its base as it is.
func (o *Overlay) IsEmpty() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return len(o.children) == 0
}

// Changes reports whether o redirects name or anything below it. It does not follow a link at name itself.
func (o *Overlay) Changes(name string) bool {
	if o.IsEmpty() {
		return false
	}
	resolved, _ := o.resolveParent(name) // A name that cannot be resolved is not changed.
	_, isRedirected, leadsToRedirect, _ := o.find(resolved)
	return isRedirected || leadsToRedirect
}

func (s *overlayState) find(name string) (_ Redirect, isRedirected, leadsToRedirect, isEmptied bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, isRedirected := s.redirects[name]
	return r, isRedirected, s.children[name] != nil, s.emptied[name]
}

// isBypassed reports whether name is sure to be shown as it is in the base.
func (o *Overlay) isBypassed(name string) bool {
	return strings.HasPrefix(name, Private+"/") || o.IsEmpty()
}

// resolveParent resolves the links in all but the last element of name.
func (o *Overlay) resolveParent(name string) (string, error) {
	name = path.Clean(name)
	dir, base := splitName(name)
	resolved, isCached := o.resolvedDirs.Load(dir)
	if !isCached {
		found, err := o.Resolve(dir)
		if err != nil {
			return "", err
		}
		resolved, _ = o.resolvedDirs.LoadOrStore(dir, found)
	}
	if resolved == dir {
		return name, nil
	}
	return path.Join(resolved.(string), base), nil
}

func errHidden(op, name string) error { return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist} }

// Lstat implements [FS].
func (o *Overlay) Lstat(name string) (Info, error) {
	if o.isBypassed(name) {
		return o.FS.Lstat(name)
	}
	resolved, err := o.resolveParent(name)
	if err != nil {
		return Info{}, err
	}
	return o.lstatResolved(resolved)
}

func (o *Overlay) lstatResolved(name string) (Info, error) {
	r, isRedirected, leadsToRedirect, isEmptied := o.find(name)
	if r.Source != "" {
		if info, err := o.FS.Lstat(r.Source); r.isAbout(info) || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
			return info, err
		}
	}
	info, err := o.FS.Lstat(name)
	switch {
	case isRedirected && r.Source == "" && r.isAbout(info):
		return Info{}, errHidden("stat", name)
	case isEmptied && (info.Mode.IsDir() || errors.Is(err, fs.ErrNotExist)):
		if entries, err := o.readResolvedDir(name); err == nil && len(entries) == 0 {
			return Info{}, errHidden("stat", name)
		}
	}
	if leadsToRedirect && errors.Is(err, fs.ErrNotExist) && name != "." {
		return o.futureDir(name)
	}
	return info, err
}

// futureDir describes a directory that does not exist yet, after the nearest one above it that does.
func (o *Overlay) futureDir(name string) (Info, error) {
	for {
		name, _ = splitName(name)
		if info, err := o.FS.Lstat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
			return info, err
		}
	}
}

// Stat implements [FS].
func (o *Overlay) Stat(name string) (Info, error) {
	if o.isBypassed(name) {
		return o.FS.Stat(name)
	}
	resolved, err := o.Resolve(name)
	if err != nil {
		return Info{}, err
	}
	return o.lstatResolved(resolved)
}

// Open implements [FS].
func (o *Overlay) Open(name string) (Reader, error) {
	if o.isBypassed(name) {
		return o.FS.Open(name)
	}
	resolved, err := o.Resolve(name)
	if err != nil {
		return nil, err
	}
	r, isRedirected, leadsToRedirect, _ := o.find(resolved)
	if r.Source != "" {
		file, info, err := o.openAndStat(r.Source)
		switch {
		case r.isAbout(info):
			return file, nil
		case err == nil:
			file.Close()
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	file, info, err := o.openAndStat(resolved)
	switch {
	case isRedirected && r.Source == "" && r.isAbout(info):
		file.Close()
		return nil, errHidden("open", name)
	case leadsToRedirect && errors.Is(err, fs.ErrNotExist):
		return nil, errNotRegular(name, Info{Mode: fs.ModeDir})
	}
	return file, err
}

func (o *Overlay) openAndStat(name string) (Reader, Info, error) {
	file, err := o.FS.Open(name)
	if err != nil {
		return nil, Info{}, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, Info{}, err
	}
	return file, info, nil
}

// ReadDir implements [FS].
func (o *Overlay) ReadDir(name string) ([]Entry, error) {
	if o.isBypassed(name) {
		return o.FS.ReadDir(name)
	}
	resolved, err := o.Resolve(name)
	if err != nil {
		return nil, err
	}
	return o.readResolvedDir(resolved)
}

func (o *Overlay) readResolvedDir(dir string) ([]Entry, error) {
	o.mu.RLock()
	changed := maps.Clone(o.children[dir])
	o.mu.RUnlock()
	entries, err := o.FS.ReadDir(dir)
	if changed == nil || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return entries, err
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return changed[e.Name] })
	for _, base := range slices.Sorted(maps.Keys(changed)) {
		switch info, err := o.lstatResolved(path.Join(dir, base)); {
		case err == nil:
			entries = append(entries, Entry{Name: base, Info: info})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return entries, nil
}

// Locate returns where the file that fsys shows at name lies on the disk, at the moment or until
// recently. That is name itself, unless fsys is an [Overlay] that redirects it.
func Locate(fsys FS, name string) string {
	o, ok := fsys.(*Overlay)
	if !ok {
		return name
	}
	if r, _, _, _ := o.find(name); r.Source != "" {
		return r.Source
	}
	return Locate(o.FS, name)
}
