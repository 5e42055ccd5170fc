// Package schedule runs jobs, such as loads and saved queries, once or at the
// times of cron expressions: one at a time, each after those that it depends on.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// A Job is a task with a name and a schedule.
type Job struct {
	Name string

	// Cron has five fields, as in "30 2 * * 1-5", or is one of "@hourly", "@daily"
	// and "@every 5m". It is in UTC unless it starts with "CRON_TZ=Europe/Oslo ".
	// A job without Cron runs whenever one of the jobs in After does.
	Cron string

	// After names the jobs that run first when they are due at the same time as this one. This job
	// does not run while the last run of one of them has failed.
	After []string

	Run func(context.Context) error
}

// ErrHeld is reported for a job that did not run because a job that it depends on had failed.
var ErrHeld = errors.New("held back")

// Once runs every job, and returns their errors joined. It runs none of them if a name is repeated or
// unknown, if After forms a cycle, or if a Cron is malformed or never comes due.
func Once(ctx context.Context, jobs []Job) error {
	entries, err := orderJobs(jobs)
	if err != nil {
		return err
	}
	for _, e := range entries {
		e.run(ctx)
		err = errors.Join(err, e.err)
	}
	return err
}

// Keep runs jobs at their times, and passes each error to failed. It returns only if the jobs are invalid,
// or when ctx ends. If a job comes due while another runs, it runs once afterwards, however many of its
// times have passed. Times from before the call are not made up for.
func Keep(ctx context.Context, jobs []Job, failed func(error)) error {
	entries, err := orderJobs(jobs)
	if err != nil {
		return err
	}
	timed := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.times == nil })
	if len(timed) == 0 {
		return connector.Errorf(connector.ErrInvalid, "nothing has a schedule")
	}
	for ctx.Err() == nil {
		next := slices.MinFunc(timed, func(a, b *entry) int { return a.next.Compare(b.next) }).next
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(next), time.Minute)): // Check each minute, since a timer stops while the computer sleeps.
			runDue(ctx, entries, failed)
		}
	}
	return context.Cause(ctx)
}

// runDue runs the entries that are due, and those without a schedule that follow them.
func runDue(ctx context.Context, entries []*entry, failed func(error)) {
	now, ran := time.Now().UTC(), map[*entry]bool{}
	for _, e := range entries {
		if e.times == nil {
			ran[e] = slices.ContainsFunc(e.after, func(first *entry) bool { return ran[first] })
		} else if !e.next.After(now) {
			ran[e] = true
			e.next = e.times.Next(now)
		}
		if !ran[e] {
			continue
		}
		e.run(ctx)
		if e.err != nil && ctx.Err() == nil {
			failed(e.err)
		}
	}
}

// run runs the job unless it is held back or ctx has ended, and sets e.err.
func (e *entry) run(ctx context.Context) {
	if i := slices.IndexFunc(e.after, func(first *entry) bool { return first.err != nil }); i >= 0 {
		e.err = fmt.Errorf("%w, since %s did not succeed", ErrHeld, e.after[i].Name)
	} else if e.err = context.Cause(ctx); e.err == nil {
		e.err = e.Run(ctx)
	}
	if e.err != nil {
		e.err = fmt.Errorf("%s: %w", e.Name, e.err)
	}
}
