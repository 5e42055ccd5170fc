package testenv

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Proxy sits between a client and a test server, to count bytes and cut connections.
type Proxy struct {
	Addr string // where the client connects

	// Received counts the bytes that the server has sent.
	Received atomic.Int64

	rule atomic.Pointer[Rule]
}

// A Rule sees each piece of data before it is passed on, perhaps from several goroutines.
type Rule func(data []byte, toServer bool) Action

// An Action is what a [Proxy] does with a piece of data.
type Action uint8

// The actions.
const (
	Pass      Action = iota
	Cut              // close the connection without passing it on
	LoseReply        // pass it on, and close the connection when the other side answers
)

// NewProxy listens on loopback, and forwards to a server until the test ends.
func NewProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String()}
	var running sync.WaitGroup
	done := make(chan struct{})
	t.Cleanup(func() {
		listener.Close()
		close(done)
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client, server, done) })
		}
	})
	return p
}

// Follow sets the rule for all connections, open ones too. Nil passes everything.
func (p *Proxy) Follow(rule Rule) { p.rule.Store(&rule) }

func (p *Proxy) serve(client net.Conn, addr string, done <-chan struct{}) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	var cutToClient, cutToServer atomic.Bool
	ended := make(chan struct{}, 2)
	go func() { p.forward(server, client, true, &cutToServer, &cutToClient); ended <- struct{}{} }()
	go func() { p.forward(client, server, false, &cutToClient, &cutToServer); ended <- struct{}{} }()
	select {
	case <-ended:
	case <-done:
	}
}

// forward copies data in one direction, until a read fails or the connection is cut. Once a direction's
// flag is set, the next data in that direction is dropped, and ends the connection.
func (p *Proxy) forward(to io.Writer, from io.Reader, toServer bool, cutThisWay, cutOtherWay *atomic.Bool) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if err != nil || cutThisWay.Load() {
			return
		}
		if !toServer {
			p.Received.Add(int64(n))
		}
		if rule := p.rule.Load(); rule != nil && *rule != nil {
			switch (*rule)(buf[:n], toServer) {
			case Cut:
				return
			case LoseReply:
				cutOtherWay.Store(true)
			}
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}
