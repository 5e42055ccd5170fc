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

// A state is what Preview saw at an item's path. If that was nothing, it has only a key.
type state struct {
	remote.Info

	// Copied are the attributes of the object that the item copies, if it does.
	Copied Attributes `json:"copied,omitzero"`
}

// is compares the time too, since an ETag of S3 comes back with the same content.
func (s state) is(now remote.Info) bool {
	return now.Version == s.Version && now.Modified.Equal(s.Modified)
}

// look is Look, to which a missing object is one without a version.
func (t target) look(ctx context.Context, path string) (remote.Info, error) {
	info, err := t.store.Look(ctx, path)
	if errors.Is(err, connector.ErrNotFound) {
		return remote.Info{Key: info.Key}, nil
	}
	return info, err
}

func errConflict(path string) error {
	return connector.Errorf(connector.ErrConflict, "another writer has changed %q since the preview", path)
}

// Commit sends the job's conditional request, and repeats it with backoff after a
// transient failure. The condition keeps two requests from both replacing one version.
func (t target) Commit(ctx context.Context, job outbox.Job[state]) error {
	c := commit{target: t, job: job}
	// Looking first protects other writers on a server that ignores conditions.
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
			Key: seen.Key, Replaces: seen.Version, Writer: c.job.Identity, Content: c.job.Staged, Attributes: seen.Copied.withDefaults(c.job.Item.Path),
		})
	}
	if transient, ok := errors.AsType[remote.Transient](err); ok && !transient.Harmless {
		c.mayHaveApplied = true
		c.mayStillApply = c.mayStillApply || !transient.Ended
	}
	return err
}

// checkObject looks at the job's path. If the object is still as Preview saw it, done
// is false. Otherwise err is the result of the commit.
func (c *commit) checkObject(ctx context.Context) (done bool, err error) {
	path := c.job.Item.Path
	switch now, err := c.look(ctx, path); {
	case err != nil && (c.mayHaveApplied || c.conditionFailed):
		return true, outbox.InDoubt(err)
	case err != nil || now.Writer == c.job.Identity:
		return true, err
	case c.job.State.is(now):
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

// inFlight is how long a request may still arrive after its sender has given up.
// S3 and Azure refuse a signature that is older.
const inFlight = 15 * time.Minute

// Inspect takes only the job's identity on the object as proof that it happened,
// which a delete cannot leave, and only the old object as proof that it did not.
func (t target) Inspect(ctx context.Context, job outbox.Job[state]) (effects.Status, string, error) {
	switch now, err := t.look(ctx, job.Item.Path); {
	case err != nil:
		return effects.Unknown, "", err
	case now.Writer == job.Identity:
		return effects.Applied, "", nil
	case job.State.is(now) && job.Doubted < inFlight:
		wait := (inFlight - job.Doubted).Truncate(time.Minute) + time.Minute
		return effects.Unknown, fmt.Sprintf("nothing has changed, but the request may still arrive; reconcile again in %.0f min", wait.Minutes()), nil
	case job.State.is(now) && now.Version == "":
		return effects.Unknown, "nothing is there: the object never arrived, or another program has taken it since", nil
	case job.State.is(now):
		return effects.Failed, "not applied: the path is as the preview saw it, and the request can no longer arrive", nil
	case now.Version == "":
		return effects.Unknown, "the object is gone, but nothing shows who deleted it", nil
	}
	return effects.Unknown, "another writer's object is there, which may have come before or after this item", nil
}
