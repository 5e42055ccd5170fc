package effects

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// MaxAttempts is how often [Do] tries before it gives up.
const MaxAttempts = 100

// Do reads, previews and applies in one call, and starts again if another writer comes first.
// conn must be an [Applier].
//
// Each attempt calls build with a new Run, which Do closes. build reads what it needs, and returns one
// effect. Use a [Transaction] for several, so that a retry cannot repeat a part that was applied.
// build may be called many times, so it should change nothing itself, and must make a new reader for
// the effect's rows each time. Do rewinds a Content that is an [io.Seeker].
//
// # What the effect depends on
//
// The effect needs no IfVersion. It is applied only if each table and file that it changes is still as the Run
// saw it, under whatever name or path it was read. One that did not exist must still not exist.
//
// A table or a file that is read and not changed is checked once, just before Apply, and a change
// causes a retry. It is not locked, so it can still change between that check and the commit. To use
// data that need not stay the same, read it in a Run of your own. Of a listing, only the files that the effect
// changes are checked.
//
// In a database, only Berth's own writes change the version of a table. Another program's write is noticed
// by that same check, if it touches rows that were read, and after that only as Apply would notice it.
//
// # Retries
//
// After a conflict, Do discards the plan, waits for a random time that grows with each attempt, and
// starts again. It does the same if build fails with [connector.ErrChanged]. It gives up with the last
// error after [MaxAttempts], and with the cause of ctx when that ends.
//
// Any other error from build is returned as it is. An IfVersion that build sets to the same stale
// value again and again fails with [connector.ErrConflict], and so does an [Undo] that conflicts.
//
// Do never retries an effect that may have happened. It calls Reconcile once, and if that cannot tell,
// it returns the [Unknown] outcome and keeps the plan. In every other case it leaves no staged files.
// Its plans are transient, as [WithTransient] describes, so a later call cleans up after a killed process.
//
// # Result
//
// The outcome is [Applied] if the error is nil. With an error it is [Failed] or Unknown, except after
// a purge that could not remove an old file. If build returns a nil effect there is nothing to do,
// and the outcome is Applied, with no Plan.
func Do(ctx context.Context, conn connector.Connector, build func(ctx context.Context, run connector.Run) (Effect, error)) (Outcome, error) {
	applier, canWrite := conn.(Applier)
	if !canWrite {
		return failedOutcome(connector.Errorf(connector.ErrUnsupported, "the connection can only be read"))
	}
	job := &retryJob{conn: conn, applier: applier, build: build}
	for attempt := 1; ; attempt++ {
		start := time.Now()
		result := job.attempt(ctx)
		if !result.mayRetry {
			return result.outcome, result.err
		}
		if attempt == MaxAttempts {
			return result.outcome, fmt.Errorf("gave up after %d attempts: %w", attempt, result.err)
		}
		select {
		case <-ctx.Done():
			return failedOutcome(context.Cause(ctx))
		case <-time.After(backoff(attempt, time.Since(start))):
		}
	}
}

// backoff returns how long to wait after an attempt. Its unit is the time that the attempt took, because
// two writers conflict only if their attempts overlap, whether that is for a millisecond or a second.
func backoff(attempt int, took time.Duration) time.Duration {
	const (
		minUnit      = time.Millisecond
		maxDoublings = 4
		maxWait      = 5 * time.Second
	)
	return rand.N(min(max(took, minUnit)<<min(attempt, maxDoublings), maxWait))
}

// A retryJob is one call of [Do].
type retryJob struct {
	conn    connector.Connector
	applier Applier
	build   func(context.Context, connector.Run) (Effect, error)

	inputs usedInputs

	// refusedVersions are the versions that build had set in the last attempt, if Preview refused it
	// although all its reads were current. refusals counts the consecutive attempts that ended so.
	refusedVersions []string
	refusals        int
}

// An attemptResult is what Do returns, unless it tries again.
type attemptResult struct {
	outcome  Outcome
	err      error
	mayRetry bool
}

func failedOutcome(err error) (Outcome, error) {
	return Outcome{Status: Failed, Reason: err.Error(), Conflict: isConflict(err)}, err
}

func failedAttempt(err error, mayRetry bool) attemptResult {
	outcome, err := failedOutcome(err)
	return attemptResult{outcome: outcome, err: err, mayRetry: mayRetry}
}

func isConflict(err error) bool {
	return errors.Is(err, connector.ErrConflict) || errors.Is(err, connector.ErrChanged)
}

func (j *retryJob) attempt(ctx context.Context) attemptResult {
	transientCtx, end := WithTransient(ctx)
	defer end()
	plan, result := j.preview(ctx, transientCtx)
	if plan == nil {
		return result
	}
	if result.err == nil {
		result = j.apply(ctx, plan)
	}
	if result.outcome.Status != Failed {
		return result
	}
	cleanupCtx, cancel := cleanupContext(ctx)
	defer cancel()
	// With the caller's audit, the discard would be logged as that person's rejection.
	if err := j.applier.Discard(WithAudit(cleanupCtx, Audit{}), plan); err != nil && !errors.Is(err, connector.ErrNotFound) {
		result.err = fmt.Errorf("%w; plan %s could not be discarded: %s", result.err, plan.ID, err.Error())
		result.mayRetry = false
	}
	return result
}

// preview builds and previews an effect. If it returns both a plan and an error, the plan must be discarded.
// build does not get transientCtx, since it may preview a plan of its own that is to wait.
//
// Apply fails if a target has changed since Preview. So if everything that build has read is still the same
// after Preview, no change to a target can fall between the read and the commit. That holds for every
// connector and every kind of effect, and does not depend on knowing which names lead to the same file.
func (j *retryJob) preview(ctx, transientCtx context.Context) (*Plan, attemptResult) {
	run, err := j.conn.Begin(ctx, connector.RunOptions{})
	if err != nil {
		return nil, failedAttempt(err, errors.Is(err, connector.ErrChanged))
	}
	defer run.Close()
	reads := newTrackedRun(run)
	effect, err := j.build(ctx, reads)
	if err != nil {
		return nil, failedAttempt(err, errors.Is(err, connector.ErrChanged))
	}
	if effect == nil {
		return nil, attemptResult{outcome: Outcome{Status: Applied}}
	}
	steps := stepsOf(effect)
	if err := j.inputs.claim(steps); err != nil {
		return nil, failedAttempt(err, false)
	}

	trackErr := reads.trackTables(ctx, steps.texts("Table"))
	plan, previewErr := j.applier.Preview(transientCtx, effect) // This also releases the effect's readers.
	checkErr := trackErr
	if checkErr == nil {
		checkErr = reads.checkCurrent(ctx, j.conn, slices.Concat(steps.texts("Path", "Destination"), pathsOf(plan)))
	}
	switch {
	case isConflict(checkErr):
		// Whatever Preview has refused, such as a key that exists, may follow from the stale read.
		j.refusals = 0
		return plan, failedAttempt(checkErr, true)
	case previewErr != nil:
		return nil, failedAttempt(previewErr, isConflict(previewErr) && j.mayPassLater(steps))
	case checkErr != nil:
		return plan, failedAttempt(checkErr, false)
	}
	j.refusals = 0
	return plan, attemptResult{}
}

// mayPassLater is called when Preview reports a conflict although the reads were current. Either a writer
// came during the Preview, or build has named a version that is gone. It reports false once the same
// versions have been refused several times in a row.
func (j *retryJob) mayPassLater(steps steps) bool {
	const maxRefusals = 4
	versions := steps.texts("IfVersion", "Plan") // An Undo requires the versions that its plan has left.
	if !slices.Equal(versions, j.refusedVersions) {
		j.refusedVersions, j.refusals = versions, 0
	}
	j.refusals++
	return len(versions) == 0 || j.refusals < maxRefusals
}

func (j *retryJob) apply(ctx context.Context, plan *Plan) attemptResult {
	outcomes, err := j.applier.Apply(ctx, plan)
	if len(outcomes) == 0 { // Nothing was attempted.
		return failedAttempt(err, isConflict(err))
	}
	outcome := outcomes[0]
	if outcome.Status == Unknown {
		if outcome = j.reconcile(ctx, outcome); outcome.Status == Applied {
			err = nil
		}
	}
	return attemptResult{outcome: outcome, err: err, mayRetry: outcome.Status == Failed && (outcome.Conflict || isConflict(err))}
}

// reconcile returns what became of an item whose outcome was unknown, or that outcome if it cannot tell.
func (j *retryJob) reconcile(ctx context.Context, unknown Outcome) Outcome {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	outcomes, _ := j.applier.Reconcile(ctx, unknown.Plan) // The caller gets the error from Apply, which is the cause.
	for _, outcome := range outcomes {
		if outcome.Item == unknown.Item && (outcome.Status == Applied || outcome.Status == Failed) {
			return outcome
		}
	}
	return unknown
}

// cleanupContext returns the context for a step that is needed even if ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	const timeout = 30 * time.Second
	return context.WithTimeout(context.WithoutCancel(ctx), timeout)
}

// pathsOf returns the files and folders that a plan changes. plan may be nil.
func pathsOf(plan *Plan) (paths []string) {
	if plan == nil {
		return nil
	}
	for _, item := range plan.Items {
		paths = append(paths, item.Path, item.Destination)
		paths = append(paths, pathsOf(&Plan{Items: item.Items})...)
	}
	return paths
}
