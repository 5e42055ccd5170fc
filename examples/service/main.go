// Service is a small HTTP service in which one person uploads changes to a table, and another looks
// at them and approves them. It has no store of its own: Berth keeps the plans and the audit trail.
//
// It serves the connection "local" of berth.json on a loopback address. Give that connection the
// setting "undo", so that an approved change can be reversed. The file users.json maps each user's
// secret token to a name, as in {"9f2c…": "ann"}.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

const address = "127.0.0.1:8080"

func main() {
	if err := serve(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context) error {
	users, err := os.ReadFile("users.json")
	if err != nil {
		return err
	}
	var nameByToken map[string]string
	if err := json.Unmarshal(users, &nameByToken); err != nil {
		return err
	}
	connections, err := connector.Load("berth.json")
	if err != nil {
		return err
	}
	defer connections.Close()
	conn, ok := connections["local"].(*local.Conn)
	if !ok {
		return errors.New(`berth.json needs a folder as the connection "local"`)
	}
	if _, err := conn.Reconcile(ctx); err != nil { // The last process may have crashed.
		return err
	}
	server := &http.Server{Addr: address, Handler: newHandler(conn, nameByToken), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
