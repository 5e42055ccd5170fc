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

// A command is a program with its arguments. Its standard output is discarded.
type command struct {
	program string
	args    []string
}

func (c *command) variant(reset, verify func() error) variant {
	return variant{name: "command", reset: reset, run: c.run, verify: verify, command: c}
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

var peakMemoryPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory runs the command once more, and polls Linux's /proc for its peak resident memory.
// The figure from wait(2) would include the memory of this process. It returns "" on any failure.
func (v variant) peakMemory() string {
	cmd := exec.Command(v.command.program, v.command.args...)
	resetFailed := v.reset != nil && v.reset() != nil
	if resetFailed || cmd.Start() != nil {
		return ""
	}
	peak := ""
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		m := peakMemoryPattern.FindSubmatch(status)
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
