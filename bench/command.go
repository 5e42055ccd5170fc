package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// A command is one use of the command line, whose output is dropped.
type command struct {
	program string
	args    []string
}

func (b *bench) command(args ...string) *command {
	return &command{b.berth, append([]string{"--root", b.dir}, args...)}
}

func (c *command) way(reset, verify func() error) way {
	return way{name: "command", reset: reset, run: c.run, verify: verify, command: c}
}

func (c *command) run() error {
	var stderr bytes.Buffer
	cmd := exec.Command(c.program, c.args...)
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	return nil
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory runs the command once more, and watches it through Linux's /proc.
// The figure that wait reports would include the memory of this process.
func (w way) peakMemory() string {
	cmd := exec.Command(w.command.program, w.command.args...)
	if w.reset != nil && w.reset() != nil || cmd.Start() != nil {
		return ""
	}
	peak := ""
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		m := highWater.FindSubmatch(status)
		if m == nil {
			break
		}
		kilobytes, _ := strconv.Atoi(string(m[1]))
		peak = fmt.Sprintf("%d MB", kilobytes/1000)
		time.Sleep(time.Millisecond)
	}
	if cmd.Wait() != nil {
		return ""
	}
	return peak
}
