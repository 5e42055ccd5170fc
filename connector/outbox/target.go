package outbox

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/berthdata/berth/effects"
)

// A Target is the system that effects change, such as a bucket or a database. Its methods
// must be safe for concurrent use.
//
// S is the state that Prepare passes to Commit and Inspect, typically the version of the
// table that Prepare saw. Those calls may happen in another process, so S must survive a
// round trip through encoding/json. It is stored unencrypted, and must hold no secret. It is erased
// once the item is applied, or can never be applied.
type Target[S any] interface {
	// Prepare checks an effect and describes what it would do. It must not change anything
	// that a reader of the Target can see.
	//
	// It must fail with connector.ErrUnsupported for a kind of effect that it does not take,
	// and check any other with [effects.Validate]. If the effect has an IfVersion that is not
	// current, or rows that were read from an older version of its table, Prepare or Commit must
	// fail with connector.ErrConflict. [CheckVersion] checks both. Prepare should take the rows
	// of an effect through [ConvertRows].
	//
	// It must write to stage any rows or content that Commit will need, in a format of its own
	// choice. stage is not buffered, and must not be used after Prepare returns. Prepare must
	// not release the effect's readers; the Outbox does.
	//
	// The item is what the plan shows. Its ID must be the effect's. Its Table, or if that is
	// empty its Path, names the destination. One destination must always get the same name,
	// because the Outbox locks by it. Prepare may leave Kind, Preview and a table's Path empty,
	// and the Outbox fills them in.
	//
	// An [effects.Transaction] is one effect, with one stage and one state. Prepare must refuse it
	// with connector.ErrUnsupported unless Commit can apply all of it or none. The item has in its
	// Items one step for each of the transaction's effects, in order, and each step is described as
	// an item is. The Outbox locks the destinations of all the steps, which may repeat. The same
	// holds for the steps of an [effects.Undo], except that Prepare must fill them in completely.
	Prepare(ctx context.Context, effect effects.Effect, stage io.Writer) (effects.Item, S, error)

	// Commit applies a job atomically. If it returns nil, the change must be durable.
	//
	// If the destination has changed since Prepare, it must fail with connector.ErrConflict
	// and change nothing, and should wrap that error with [Stale]. It should store
	// [Job.IdempotencyKey] atomically with the change, so that Inspect can find it.
	//
	// An error must mean that nothing has changed, and that nothing will. If Commit cannot be
	// sure of that, as after a timeout, it must wrap the error with [InDoubt]. A panic counts
	// as in doubt.
	//
	// The Outbox calls Commit again for the same job only if the earlier call is known to have failed.
	Commit(ctx context.Context, job Job[S]) error

	// Inspect finds out what became of a job whose Commit was in doubt or was interrupted by
	// a crash. That Commit may never have started. Inspect must not apply the job.
	//
	// It may return [effects.Applied] only if this very job took effect, durably. It may return
	// [effects.Failed] only if the job has not taken effect and no longer can. Otherwise it must
	// return [effects.Unknown], which blocks the destination until a later Inspect or a person
	// decides. With Failed and Unknown, reason should explain the finding to that person.
	//
	// It must return an error if it cannot reach the Target. It is then called again later.
	Inspect(ctx context.Context, job Job[S]) (status effects.Status, reason string, err error)
}

// A DiffTarget is a [Target] that can show the rows that a job would change. For any other Target,
// [Outbox.Diff] fails with connector.ErrUnsupported.
type DiffTarget[S any] interface {
	Target[S]

	// Diff does for one job, which is not applied, what [effects.Differ] describes. It must release
	// each TableDiff's Rows when yield returns. It may leave Item empty, and the Outbox fills it in.
	Diff(ctx context.Context, job Job[S]) iter.Seq2[effects.TableDiff, error]
}

// A Job is one item of a plan, as the methods of a [Target] receive it.
type Job[S any] struct {
	// IdempotencyKey is the same for every call about this item, and differs from that of every
	// other item in any plan. It is a short string of ASCII letters, digits, hyphens and dots.
	IdempotencyKey string

	// Item is what Prepare returned, without its Samples, and with the fields that the Outbox fills in.
	Item effects.Item

	// State is what Prepare returned.
	State S

	// Staged is what Prepare wrote to its stage, verified by a checksum. It is valid until
	// Commit returns, or the sequence of Diff ends. In Inspect it is nil.
	Staged *io.SectionReader

	// InDoubtFor is set in Inspect. The job's Commit ended at least this long ago. A Target can
	// use it to wait until a request that was in flight can no longer arrive.
	InDoubtFor time.Duration
}

// InDoubt wraps an error of [Target.Commit] to say that the change may have happened in spite
// of it. The item's outcome is then unknown until [Target.Inspect] decides it.
func InDoubt(err error) error { return inDoubtError{err} }

type inDoubtError struct{ error }

func (e inDoubtError) Unwrap() error { return e.error }

// Stale wraps an error of [Target.Commit] that matches connector.ErrConflict, to say that no retry can
// succeed, because the destination has changed since Prepare. The Outbox then frees the item's staged
// content, state and samples at once. Do not use it for a conflict that passes, such as a lock that is held.
func Stale(err error) error { return staleError{err} }

type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }
