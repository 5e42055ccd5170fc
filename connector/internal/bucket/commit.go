package bucket

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// A target is the [outbox.Target] of a bucket.
type target struct {
	name  string
	store *remote.Store[Driver]
}

// A state is the object that Preview saw at an item's path. If there was none, only the key is set.
type state struct {
	remote.Info

	// Copied has the attributes of the source object, if the item is a copy.
	Copied Attributes `json:"copied,omitzero"`
}

// matches reports whether the object is unchanged. It compares the modification time too, since S3 gives the same
// ETag to an object that is written again with the same content.
func (s state) matches(now remote.Info) bool {
	return now.Version == s.Version && now.Modified.Equal(s.Modified)
}

// statOrAbsent describes the object at a path. A missing object is no error: it has an empty version.
func (t target) statOrAbsent(ctx context.Context, path string) (remote.Info, error) {
	info, err := t.store.Info(ctx, path)
	if errors.Is(err, connector.ErrNotFound) {
		return remote.Info{Key: info.Key}, nil
	}
	return info, err
}

func errConflict(path string) error {
	return outbox.Stale(connector.Errorf(connector.ErrConflict, "another writer has changed %q since the preview", path))
}

// Commit sends the job's conditional request, and repeats it with backoff after a
// transient failure. The condition keeps two requests from both replacing one version.
func (t target) Commit(ctx context.Context, job outbox.Job[state]) error {
	c := commit{target: t, job: job}
	// Checking first protects other writers on a server that ignores preconditions.
	if done, err := c.checkObject(ctx); done {
		return err
	}
	driver, err := t.store.Driver()
	if err != nil {
		return err
	}
	var done bool
	var result error
	err = remote.Retry(ctx, func() error {
		if c.mayHaveApplied {
			if done, result = c.checkObject(ctx); done {
				return nil
			}
		}
		return c.send(ctx, driver)
	})
	switch {
	case done:
		return result
	case err == nil:
		return nil
	}
	return c.explainFailure(ctx, err)
}

// A commit tracks what the failed requests for one job may have done.
type commit struct {
	target
	job outbox.Job[state]

	mayHaveApplied  bool // a request failed, but may have changed the object first
	mayStillApply   bool // a request was not answered by the service, and may yet reach it
	conditionFailed bool // a request found another version, which may be this job's own
}

func (c *commit) isDelete() bool { return c.job.Item.Writes == nil }

// send makes one request.
func (c *commit) send(ctx context.Context, driver Driver) (err error) {
	if seen := c.job.State; c.isDelete() {
		err = driver.Delete(ctx, seen.Info)
	} else {
		err = driver.Put(ctx, Write{
			Key: seen.Key, Replaces: seen.Version, Writer: c.job.IdempotencyKey, Content: c.job.Staged, Attributes: seen.Copied.withDefaults(c.job.Item.Path),
		})
	}
	if transient, ok := errors.AsType[remote.Transient](err); ok && !transient.Harmless {
		c.mayHaveApplied = true
		c.mayStillApply = c.mayStillApply || !transient.Ended
	}
	return err
}

// checkObject examines the object at the job's path. If it is still as Preview saw it, done is false. Otherwise
// err is the result of the commit.
func (c *commit) checkObject(ctx context.Context) (done bool, err error) {
	path := c.job.Item.Path
	switch now, err := c.statOrAbsent(ctx, path); {
	case err != nil && (c.mayHaveApplied || c.conditionFailed):
		return true, outbox.InDoubt(err)
	case err != nil || now.Writer == c.job.IdempotencyKey:
		return true, err
	case c.job.State.matches(now):
		return false, nil
	case !c.mayHaveApplied:
		return true, errConflict(path)
	case c.isDelete() && now.Version == "": // A delete leaves no other evidence.
		return true, nil
	}
	return true, outbox.InDoubt(connector.Errorf(connector.ErrConflict, "a request for %q failed, and another writer has changed the object, either before or after it", path))
}

// explainFailure returns the result of a commit whose last request failed with cause.
func (c *commit) explainFailure(ctx context.Context, cause error) error {
	unmetCondition := errors.Is(cause, connector.ErrChanged)
	if ctx.Err() != nil && c.mayHaveApplied {
		return outbox.InDoubt(context.Cause(ctx))
	}
	// The object may be this job's own even after one request, if a gateway has repeated it.
	c.conditionFailed = unmetCondition || errors.Is(cause, connector.ErrNotFound)
	if c.mayHaveApplied || c.conditionFailed {
		if done, err := c.checkObject(ctx); done {
			return err
		}
	}
	if unmetCondition { // GCS uses the code of an unmet condition for some policies too.
		cause = connector.Errorf(connector.ErrInvalid, "the server refuses the request's precondition, but the object has not changed%s", protectionAdvice)
	}
	if cause = c.store.At(c.job.Item.Path, cause); c.mayStillApply {
		return outbox.InDoubt(cause)
	}
	return cause
}

// maxRequestAge is how long a request may still arrive after its sender has given up. S3 and Azure refuse a
// signature that is older.
const maxRequestAge = 15 * time.Minute

// Inspect implements [outbox.Target]. A write was applied only if the object has the job's idempotency key in its
// metadata, and was not applied only if the old object is still there. A delete leaves no such proof that it
// was applied.
func (t target) Inspect(ctx context.Context, job outbox.Job[state]) (effects.Status, string, error) {
	switch now, err := t.statOrAbsent(ctx, job.Item.Path); {
	case err != nil:
		return effects.Unknown, "", err
	case now.Writer == job.IdempotencyKey:
		return effects.Applied, "", nil
	case job.State.matches(now) && job.InDoubtFor < maxRequestAge:
		wait := (maxRequestAge - job.InDoubtFor).Truncate(time.Minute) + time.Minute
		return effects.Unknown, fmt.Sprintf("nothing has changed, but the request may still arrive; reconcile again in %.0f min", wait.Minutes()), nil
	case job.State.matches(now) && now.Version == "":
		return effects.Unknown, "nothing is there: the object never arrived, or another program has taken it since", nil
	case job.State.matches(now):
		return effects.Failed, "not applied: the path is as the preview saw it, and the request can no longer arrive", nil
	case now.Version == "":
		return effects.Unknown, "the object is gone, but nothing shows who deleted it", nil
	}
	return effects.Unknown, "another writer's object is there, which may have come before or after this item", nil
}
