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

// A console is the standard streams. Nothing that it sends to a terminal can
// carry a control code from a file.
type console struct {
	in     io.Reader
	out    io.Writer // escapes what it is given, if it is a terminal
	errOut io.Writer

	interactive bool // someone can answer a question
	outTerminal bool
	errTerminal bool

	mu       sync.Mutex // guards errOut and the progress bar
	drawn    bool
	nextDraw time.Time
}

func newConsole() *console {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	c := &console{
		in: os.Stdin, out: os.Stdout, errOut: os.Stderr, outTerminal: isTerminal(os.Stdout), errTerminal: isTerminal(os.Stderr),
		nextDraw: time.Now().Add(500 * time.Millisecond), // Short work shows no bar.
	}
	c.interactive = isTerminal(os.Stdin) && c.errTerminal
	if c.outTerminal {
		c.out = &escaper{w: os.Stdout}
	}
	return c
}

// sayf prints a line on standard error.
func (c *console) sayf(format string, args ...any) { c.say(fmt.Sprintf(format, args...) + "\n") }

func (c *console) say(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drawn {
		fmt.Fprint(c.errOut, "\r\x1b[K")
		c.drawn = false
	}
	fmt.Fprint(c.errOut, escapeLines(text))
}

// show prints text for a person on standard output.
func (c *console) show(text string) error {
	c.say("") // The bar makes way.
	_, err := io.WriteString(c.out, escapeLines(text))
	return err
}

func (c *console) notes(notes []string) {
	for _, note := range notes {
		c.sayf("note: %s", escape(note))
	}
}

// progress draws a bar, at most ten times a second.
func (c *console) progress(done, total int64) {
	const width = 30
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.errTerminal || total <= 0 || time.Now().Before(c.nextDraw) {
		return
	}
	c.drawn, c.nextDraw = true, time.Now().Add(100*time.Millisecond)
	done = min(done, total)
	fmt.Fprintf(c.errOut, "\r[%-*s] %3d%% of %.1f MB\x1b[K", width, strings.Repeat("=", int(width*done/total)), 100*done/total, float64(total)/1e6)
}

// hideProgress is for output that the bar would run into.
func (c *console) hideProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.errTerminal = false
}

// confirm asks a question to which only "y" and "yes" are a yes.
func (c *console) confirm(ctx context.Context, question string) bool {
	c.say(question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.in).ReadString('\n') // The end of the input is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		c.say("\n")
		return false
	}
}

// finish clears the bar, and prints what is held back.
func (c *console) finish() {
	c.say("")
	if e, ok := c.out.(*escaper); ok {
		e.flush()
	}
}
