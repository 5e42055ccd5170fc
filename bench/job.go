package main

import (
	"fmt"
	"math"
	"runtime"
	"time"
)

// A job is one line of the targets, on one input.
type job struct {
	name   string
	target float64
	// prepare makes the input, unless it is there from an earlier run.
	prepare func() (contest, error)
}

// A contest is the peers' way to do a job, and ours.
type contest struct {
	peers request
	// others are rivals that are not in Python.
	others []way
	// check fails unless a peer's result is the same as ours.
	check func(result string) error
	ways  []way
	done  func() // may be nil
}

// A way is one of Berth's interfaces, doing a job.
type way struct {
	name    string
	reset   func() error // before each run, untimed; may be nil
	run     func() error
	verify  func() error // after the last run; may be nil
	command *command     // if it is the command line
}

const reportHeader = "| Job | Through | Berth | Fastest peer | Ratio | Target | Peak memory | Other peers |\n" +
	"| --- | --- | --- | --- | --- | --- | --- | --- |\n"

func (b *bench) measure(j job, startUp time.Duration) error {
	c, err := j.prepare()
	if err != nil {
		return err
	}
	if c.done != nil {
		defer c.done()
	}
	fastest, others, err := b.rivals(c)
	if err != nil {
		return err
	}
	for _, w := range c.ways {
		took, err := b.best(w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		memory := ""
		if w.command != nil {
			took, memory = max(took-startUp, time.Microsecond), w.peakMemory()
		}
		ratio, verdict := fastest.took().Seconds()/took.Seconds(), ""
		if ratio < j.target {
			verdict = ", missed"
		}
		fmt.Printf("| %s | %s | %s | %s | %.2fx | %gx%s | %s | %s |\n", j.name, w.name, millis(took), fastest, ratio, j.target, verdict, memory, others)
		others = ""
	}
	return nil
}

// best returns the least time of some runs. Quick jobs get more of them.
func (b *bench) best(w way) (time.Duration, error) {
	runtime.GC()
	least, spent := time.Duration(math.MaxInt64), time.Duration(0)
	for round := 0; round < b.rounds || spent < 100*time.Millisecond; round++ {
		if w.reset != nil {
			if err := w.reset(); err != nil {
				return 0, err
			}
		}
		start := time.Now()
		if err := w.run(); err != nil {
			return 0, err
		}
		took := time.Since(start)
		least, spent = min(least, took), spent+took
	}
	if w.verify != nil {
		return least, w.verify()
	}
	return least, nil
}

func millis(d time.Duration) string {
	if ms := d.Seconds() * 1000; ms < 100 {
		return fmt.Sprintf("%.3g ms", ms)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}
