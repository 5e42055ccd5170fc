package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

const reportHeader = "| Job | Through | Berth | Fastest peer | Ratio | Target | Peak memory | Other peers |\n" +
	"| --- | --- | --- | --- | --- | --- | --- | --- |\n"

// A timer times jobs, and prints their rows of the report.
type timer struct {
	peers      *peers
	peerOutput string // the prefix of the paths at which the peers write their results
	rounds     int
	startup    time.Duration // the start-up time of the command, which is subtracted from its timings
}

// measure times a job, and prints one row for each of Berth's variants.
func (t *timer) measure(j job) error {
	c, err := j.prepare()
	if err != nil {
		return err
	}
	if c.cleanUp != nil {
		defer c.cleanUp()
	}
	peerTimings, err := t.timePeers(c)
	if err != nil {
		return err
	}
	fastest := peerTimings[0]
	var otherPeers []string
	for _, timing := range peerTimings[1:] {
		otherPeers = append(otherPeers, timing.String())
	}
	for _, v := range c.variants {
		took, err := t.bestTime(v)
		if err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
		memory := ""
		if v.command != nil {
			took = max(took-t.startup, time.Microsecond)
			memory = v.peakMemory()
		}
		ratio := fastest.took().Seconds() / took.Seconds()
		target := fmt.Sprintf("%gx", j.target)
		if ratio < j.target {
			target += ", missed"
		}
		fmt.Printf("| %s | %s | %s | %s | %.2fx | %s | %s | %s |\n",
			j.name, v.name, formatMillis(took), fastest, ratio, target, memory, strings.Join(otherPeers, ", "))
		otherPeers = nil // Only the job's first row lists them.
	}
	return nil
}

// timePeers returns the timings of all peers, fastest first. Those that failed or gave a
// different result come last. It fails unless at least one peer agrees with Berth.
func (t *timer) timePeers(c comparison) (timings []timing, err error) {
	if c.peerJob.Job != "" {
		c.peerJob.Rounds, c.peerJob.Out = t.rounds, t.peerOutput
		if timings, err = t.peers.run(c.peerJob); err != nil {
			return nil, err
		}
	}
	for i, timing := range timings {
		if timing.Error != "" {
			continue
		}
		if err := c.checkPeer(timing.Result); err != nil {
			timings[i].Error, timings[i].Seconds = "differs: "+err.Error(), failedSeconds
		}
		os.RemoveAll(timing.Result)
	}
	for _, baseline := range c.baselines {
		took, err := t.bestTime(baseline)
		if err != nil {
			return nil, err
		}
		timings = append(timings, timing{Peer: baseline.name, Seconds: took.Seconds()})
	}
	slices.SortStableFunc(timings, func(a, b timing) int { return cmp.Compare(a.Seconds, b.Seconds) })
	if timings[0].Error != "" {
		return nil, fmt.Errorf("no peer gives the same result as Berth: %v", timings)
	}
	return timings, nil
}

// bestTime returns the shortest time of several runs. A quick variant keeps running until
// it has taken 100 ms in all.
func (t *timer) bestTime(v variant) (time.Duration, error) {
	runtime.GC()
	best, total := time.Duration(math.MaxInt64), time.Duration(0)
	for round := 0; round < t.rounds || total < 100*time.Millisecond; round++ {
		if v.reset != nil {
			if err := v.reset(); err != nil {
				return 0, err
			}
		}
		start := time.Now()
		if err := v.run(); err != nil {
			return 0, err
		}
		took := time.Since(start)
		best = min(best, took)
		total += took
	}
	if v.verify != nil {
		return best, v.verify()
	}
	return best, nil
}

func formatMillis(d time.Duration) string {
	if ms := d.Seconds() * 1000; ms < 100 {
		return fmt.Sprintf("%.3g ms", ms)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}
