package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

//go:embed peers/*.py
var scripts embed.FS

// peers is the Python process that runs the other tools. It takes one JSON request a line.
type peers struct {
	cmd      *exec.Cmd
	dir      string
	in       io.WriteCloser
	out      *json.Decoder
	versions string
}

// A request names a function of the scripts as "module.function", and gives its arguments.
type request struct {
	Job     string            `json:"job"`
	Path    string            `json:"path"`
	Second  string            `json:"second"` // the other file of a join
	Out     string            `json:"out"`    // the prefix of the paths of results
	Columns connector.Columns `json:"columns"`
	Numbers []int64           `json:"numbers"` // keys, a range of keys or a count, depending on the job
	Rounds  int               `json:"rounds"`
}

// A timing is one peer's best time, with the fastest of its variants that works.
type timing struct {
	Peer    string  `json:"peer"`
	Seconds float64 `json:"seconds"`
	Result  string  `json:"result"` // the path of its result
	Error   string  `json:"error"`
}

// failedSeconds is the time of a peer that failed, so that it sorts last. peers/serve.py uses the same value.
const failedSeconds = 1e9

func (t timing) took() time.Duration { return time.Duration(t.Seconds * float64(time.Second)) }

func (t timing) String() string {
	if t.Error != "" {
		return fmt.Sprintf("%s (%.60s)", t.Peer, strings.Join(strings.Fields(t.Error), " "))
	}
	return t.Peer + " " + formatMillis(t.took())
}

func startPeers(python string) (p *peers, err error) {
	p = new(peers)
	if p.dir, err = os.MkdirTemp("", "berth-peers"); err != nil {
		return nil, err
	}
	p.cmd = exec.Command(python, filepath.Join(p.dir, "peers", "serve.py"))
	p.cmd.Stderr = os.Stderr
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, os.CopyFS(p.dir, scripts), p.cmd.Start()); err != nil {
		return nil, err
	}
	p.in, p.out = in, json.NewDecoder(out)
	if err := p.out.Decode(&p.versions); err != nil {
		return nil, fmt.Errorf("%s cannot import pyarrow, polars and duckdb; use -python to name an interpreter that can", python)
	}
	return p, nil
}

func (p *peers) close() {
	p.in.Close()
	_ = p.cmd.Wait() // It has printed its own failure.
	os.RemoveAll(p.dir)
}

// run sends a request, and returns the timing of each peer.
func (p *peers) run(r request) (timings []timing, err error) {
	if err := json.NewEncoder(p.in).Encode(r); err != nil {
		return nil, err
	}
	err = p.out.Decode(&timings)
	return timings, err
}
