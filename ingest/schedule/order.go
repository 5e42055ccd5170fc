package schedule

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/suggest"
)

// An entry is a job with its state.
type entry struct {
	Job
	after []*entry
	times cron.Schedule // nil without Cron
	next  time.Time
	err   error // of its last run
}

// orderJobs validates jobs, and returns their entries. It keeps their order, except that each comes after
// those that it depends on.
func orderJobs(jobs []Job) (ordered []*entry, err error) {
	named := map[string]*entry{}
	for _, job := range jobs {
		if named[job.Name] != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "two jobs are named %q", job.Name)
		}
		e := &entry{Job: job}
		if err := e.parseCron(); err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "%s: the schedule %q: %v", job.Name, job.Cron, err)
		}
		named[job.Name] = e
	}
	// place appends the last job of a path of dependencies to ordered, after all that it depends on.
	var place func(path ...string) error
	place = func(path ...string) error {
		name, before := path[len(path)-1], path[:len(path)-1]
		e := named[name]
		switch {
		case e == nil:
			return connector.Errorf(connector.ErrInvalid, "%s comes after %q, and nothing has that name%s",
				before[len(before)-1], name, suggest.Hint(name, slices.Sorted(maps.Keys(named))))
		case slices.Contains(before, name):
			return connector.Errorf(connector.ErrInvalid, "there is no order in which %s", strings.Join(path, " comes after "))
		case slices.Contains(ordered, e):
			return nil
		}
		for _, first := range e.After {
			if err := place(append(path, first)...); err != nil {
				return err
			}
			e.after = append(e.after, named[first])
		}
		ordered = append(ordered, e)
		return nil
	}
	for _, job := range jobs {
		if err := place(job.Name); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

func (e *entry) parseCron() (err error) {
	switch {
	case e.Cron == "":
		return nil
	case !strings.Contains(e.Cron, " ") && !strings.HasPrefix(e.Cron, "@"): // The parser panics on a zone alone.
		return errors.New("it needs five fields: minute, hour, day, month and weekday")
	}
	if e.times, err = cron.ParseStandard(e.Cron); err != nil {
		return err
	}
	if e.next = e.times.Next(time.Now().UTC()); e.next.IsZero() {
		return errors.New("that time never comes")
	}
	return nil
}
