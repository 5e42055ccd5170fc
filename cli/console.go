package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// eraseRestOfLine is the ANSI code that erases a line from the cursor to its end.
const eraseRestOfLine = "\x1b[K"

// A console is the standard streams. It escapes control codes in all that it sends to a
// terminal, so that the name or the content of a file cannot take over the screen.
type console struct {
	in     io.Reader
	out    io.Writer // an *escaper, if standard output is a terminal
	errOut io.Writer

	interactive   bool // standard input and standard error are terminals, so the user can answer a question
	outIsTerminal bool

	mu            sync.Mutex // guards errOut and the fields below
	showsProgress bool
	barIsVisible  bool
	nextDraw      time.Time // the earliest time at which the bar may be drawn again
}

func newConsole() *console {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	c := &console{
		in: os.Stdin, out: os.Stdout, errOut: os.Stderr,
		interactive:   isTerminal(os.Stdin) && isTerminal(os.Stderr),
		outIsTerminal: isTerminal(os.Stdout),
		showsProgress: isTerminal(os.Stderr),
		nextDraw:      time.Now().Add(500 * time.Millisecond), // A quick command shows no bar.
	}
	if c.outIsTerminal {
		c.out = &escaper{w: os.Stdout}
	}
	return c
}

// messagef prints a line on standard error.
func (c *console) messagef(format string, args ...any) {
	c.writeStderr(fmt.Sprintf(format, args...) + "\n")
}

// writeStderr clears the progress bar, and writes text to standard error with control codes escaped.
func (c *console) writeStderr(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.barIsVisible {
		fmt.Fprint(c.errOut, "\r"+eraseRestOfLine)
		c.barIsVisible = false
	}
	fmt.Fprint(c.errOut, escapeLines(text))
}

func (c *console) clearBar() { c.writeStderr("") }

// print writes text that is meant for a person to standard output, with control codes escaped.
func (c *console) print(text string) error {
	c.clearBar()
	_, err := io.WriteString(c.out, escapeLines(text))
	return err
}

// progress draws the progress bar, at most ten times a second.
func (c *console) progress(done, total int64) {
	const width = 30
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.showsProgress || total <= 0 || time.Now().Before(c.nextDraw) {
		return
	}
	c.barIsVisible, c.nextDraw = true, time.Now().Add(100*time.Millisecond)
	done = min(done, total)
	bar, percent, megabytes := strings.Repeat("=", int(width*done/total)), 100*done/total, float64(total)/1e6
	fmt.Fprintf(c.errOut, "\r[%-*s] %3d%% of %.1f MB"+eraseRestOfLine, width, bar, percent, megabytes)
}

// hideProgress turns the progress bar off. It would get mixed up with rows that are printed to the same terminal.
func (c *console) hideProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showsProgress = false
}

// confirm asks a question, and reports whether the answer is "y" or "yes". It returns false if ctx is canceled.
func (c *console) confirm(ctx context.Context, question string) bool {
	c.writeStderr(question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.in).ReadString('\n') // The end of the input counts as no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		c.writeStderr("\n")
		return false
	}
}

// finish clears the progress bar, and flushes standard output.
func (c *console) finish() {
	c.clearBar()
	if e, ok := c.out.(*escaper); ok {
		e.flush()
	}
}
