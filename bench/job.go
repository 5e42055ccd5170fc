package main

import "slices"

// A job is one task on one input.
type job struct {
	name   string
	target float64 // the ratio to the fastest peer that Berth should reach

	// prepare generates the input, unless an earlier run has left it, and returns what to time.
	prepare func() (comparison, error)
}

// A comparison holds the ways in which Berth and its peers do one job.
type comparison struct {
	variants []variant // Berth's

	peerJob   request                   // for the peers in Python; its Job is empty if there are none
	checkPeer func(result string) error // fails unless the result at this path has the same rows as Berth's
	baselines []variant                 // peers that are not in Python, such as find or psql

	cleanUp func() // may be nil
}

// A variant is one way to do a job.
type variant struct {
	name    string
	reset   func() error // called before each run, and not timed; may be nil
	run     func() error
	verify  func() error // called after the last run; may be nil
	command *command     // set if the variant is the berth command
}

// A suite defines the jobs.
type suite struct {
	berth    *berth
	inputs   *inputs
	postgres string // the URL of a server, or empty to leave out the job that needs one
}

// jobs returns all jobs, in the order of the report.
func (s *suite) jobs() []job {
	return slices.Concat(
		s.scanJobs(), s.folderJobs(), s.lookUpJobs(), s.writeJobs(), s.listJobs(),
		s.effectJobs(), s.icebergJobs(), s.sqlJobs(), s.loadJobs(),
	)
}

// A formatTarget is the target of some jobs for the format that has an extension.
type formatTarget struct {
	extension string
	target    float64
}
