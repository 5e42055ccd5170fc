package main

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

//go:embed peers/*.py
var scripts embed.FS

// peers is the Python process that runs the other tools.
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
	Out     string            `json:"out"`
	Columns connector.Columns `json:"columns"`
	Numbers []int64           `json:"numbers"`
	Rounds  int               `json:"rounds"`
}

// A timing is one peer's best time, in the fastest of its ways that works.
type timing struct {
	Peer    string  `json:"peer"`
	Seconds float64 `json:"seconds"`
	Result  string  `json:"result"` // the path of what it made
	Error   string  `json:"error"`
}

func (t timing) took() time.Duration { return time.Duration(t.Seconds * float64(time.Second)) }

func (t timing) String() string {
	if t.Error != "" {
		return fmt.Sprintf("%s (%.60s)", t.Peer, strings.Join(strings.Fields(t.Error), " "))
	}
	return t.Peer + " " + millis(t.took())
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
		return nil, fmt.Errorf("%s did not load the peers; name one that has them with -python", python)
	}
	return p, nil
}

func (p *peers) close() {
	p.in.Close()
	_ = p.cmd.Wait() // It has printed its own failure.
	os.RemoveAll(p.dir)
}

func (p *peers) ask(r request) (timings []timing, err error) {
	if err := json.NewEncoder(p.in).Encode(r); err != nil {
		return nil, err
	}
	err = p.out.Decode(&timings)
	return timings, err
}

// rivals returns the fastest peer whose result is right, and words on the others.
func (b *bench) rivals(c contest) (fastest timing, others string, err error) {
	var timings []timing
	if c.peers.Job != "" {
		c.peers.Rounds, c.peers.Out = b.rounds, b.path("out/peer")
		if timings, err = b.peers.ask(c.peers); err != nil {
			return timing{}, "", err
		}
	}
	for i, t := range timings {
		if t.Error == "" {
			if err := c.check(t.Result); err != nil {
				timings[i].Error, timings[i].Seconds = "differs: "+err.Error(), 1e9
			}
			os.RemoveAll(t.Result)
		}
	}
	for _, w := range c.others {
		took, err := b.best(w)
		if err != nil {
			return timing{}, "", err
		}
		timings = append(timings, timing{Peer: w.name, Seconds: took.Seconds()})
	}
	slices.SortStableFunc(timings, func(a, b timing) int { return cmp.Compare(a.Seconds, b.Seconds) })
	if timings[0].Error != "" {
		return timing{}, "", fmt.Errorf("no peer agrees: %v", timings)
	}
	var words []string
	for _, t := range timings[1:] {
		words = append(words, t.String())
	}
	return timings[0], strings.Join(words, ", "), nil
}
