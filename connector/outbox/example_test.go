package outbox_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// sendMessage is an effect of the connector's own kind.
type sendMessage struct{ To, Text string }

func (sendMessage) Kind() string { return "send_message" }

// A mailer stands in for a remote service that remembers the idempotency key of each message.
type mailer struct{ sent sync.Map }

func (*mailer) Prepare(_ context.Context, effect effects.Effect, stage io.Writer) (effects.Item, struct{}, error) {
	message, ok := effect.(sendMessage)
	if !ok {
		return effects.Item{}, struct{}{}, connector.Errorf(connector.ErrUnsupported, "a mailer does not take %s", effect.Kind())
	}
	_, err := io.WriteString(stage, message.Text)
	return effects.Item{Path: message.To}, struct{}{}, err
}

func (m *mailer) Commit(_ context.Context, job outbox.Job[struct{}]) error {
	text, err := io.ReadAll(job.Staged)
	if err != nil {
		return err
	}
	m.sent.Store(job.IdempotencyKey, text)
	return outbox.InDoubt(os.ErrDeadlineExceeded) // The message was sent, but the reply was lost.
}

func (m *mailer) Inspect(_ context.Context, job outbox.Job[struct{}]) (effects.Status, string, error) {
	if _, sent := m.sent.Load(job.IdempotencyKey); sent {
		return effects.Applied, "", nil
	}
	return effects.Failed, "the service never received it", nil
}

// A commit whose reply is lost has an unknown outcome, until Reconcile asks the Target.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "berth-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	box := outbox.New(new(mailer), outbox.Options{Dir: dir})

	plan, err := box.Preview(ctx, sendMessage{To: "ada", Text: "hello"})
	if err != nil {
		log.Fatal(err)
	}
	outcomes, _ := box.Apply(ctx, plan)
	fmt.Println(outcomes)
	fmt.Println(box.Reconcile(ctx))
	// Output:
	// [unknown [1] send message: ada: i/o timeout]
	// [applied [1] send message: ada] <nil>
}
