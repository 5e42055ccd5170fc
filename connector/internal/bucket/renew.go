package bucket

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
)

// A renewingDriver lets a long-running process follow credentials that are rotated.
// It connects again when one of its secrets has changed. It also does so after a
// request is refused, because an SDK reads the files of ambient credentials only once.
type renewingDriver struct {
	connect func() (Driver, error)
	secrets []connector.Secret

	mu       sync.Mutex
	current  Driver
	revealed []string // the secrets as they were just before current was made
	refused  bool
}

// driver returns a Driver that has the latest secrets.
func (r *renewingDriver) driver() (Driver, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	revealed, complete := r.reveal()
	// If a secret's file is missing, keep using the credentials that it had.
	if r.current != nil && (!complete || !r.refused && !r.isRotated(revealed)) {
		return r.current, nil
	}
	next, err := r.connect()
	if err != nil {
		return nil, err
	}
	if r.current != nil {
		r.current.Close() // Its requests in flight are not canceled.
	}
	r.current, r.revealed, r.refused = next, revealed, false
	return next, nil
}

// isRotated reports whether the secrets have changed. A secret that has become empty does not count, since its
// file is being rewritten.
func (r *renewingDriver) isRotated(revealed []string) bool {
	for i, before := range r.revealed {
		if before != "" && revealed[i] == "" {
			return false
		}
	}
	return !slices.Equal(revealed, r.revealed)
}

// reveal reads the secrets. complete is false if one of them cannot be read, or is not a regular file and so may
// not be readable twice.
func (r *renewingDriver) reveal() (revealed []string, complete bool) {
	for _, secret := range r.secrets {
		if secret.IsZero() {
			continue
		}
		if secret.Path != "" { // A pipe can be read only once.
			if info, err := os.Stat(secret.Path); err != nil || !info.Mode().IsRegular() {
				return nil, false
			}
		}
		text, err := secret.Reveal()
		if err != nil {
			return nil, false
		}
		revealed = append(revealed, text)
	}
	return revealed, true
}

// use makes one request with the current Driver.
func (r *renewingDriver) use(request func(Driver) error) error {
	driver, err := r.driver()
	if err != nil {
		return err
	}
	if err = request(driver); errors.Is(err, connector.ErrInvalid) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.refused = true
	}
	return err
}

func (r *renewingDriver) List(ctx context.Context, q remote.Query) (page remote.Page, err error) {
	err = r.use(func(d Driver) error { page, err = d.List(ctx, q); return err })
	return page, err
}

func (r *renewingDriver) Stat(ctx context.Context, key string) (info remote.Info, err error) {
	err = r.use(func(d Driver) error { info, err = d.Stat(ctx, key); return err })
	return info, err
}

func (r *renewingDriver) Read(ctx context.Context, file remote.Info, p []byte, off int64) (n int, err error) {
	err = r.use(func(d Driver) error { n, err = d.Read(ctx, file, p, off); return err })
	return n, err
}

func (r *renewingDriver) Attributes(ctx context.Context, key string) (found Attributes, version string, err error) {
	err = r.use(func(d Driver) error { found, version, err = d.Attributes(ctx, key); return err })
	return found, version, err
}

func (r *renewingDriver) Put(ctx context.Context, w Write) error {
	return r.use(func(d Driver) error { return d.Put(ctx, w) })
}

func (r *renewingDriver) Delete(ctx context.Context, file remote.Info) error {
	return r.use(func(d Driver) error { return d.Delete(ctx, file) })
}

func (r *renewingDriver) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		return nil
	}
	return r.current.Close()
}
