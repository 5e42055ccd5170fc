package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/upload"
)

const maxUploadBytes = 64 << 20

var errOwnPlan = errors.New("a plan must be approved by someone other than its author")

// newHandler returns the service. Each request needs a bearer token, and may give a reason for the
// audit trail in the parameter "reason".
func newHandler(conn *local.Conn, nameByToken map[string]string) http.Handler {
	s := service{conn}
	mux := http.NewServeMux()
	mux.Handle("POST /tables/{table}/uploads/{name}", jsonRoute(s.upload))
	mux.Handle("GET /plans", jsonRoute(s.waiting))
	mux.Handle("GET /plans/{plan}", jsonRoute(s.plan))
	mux.HandleFunc("GET /plans/{plan}/diff", s.diff)
	mux.Handle("POST /plans/{plan}/approve", jsonRoute(s.approve))
	mux.Handle("POST /plans/{plan}/reject", jsonRoute(s.reject))
	mux.Handle("POST /plans/{plan}/undo", jsonRoute(s.undo))
	mux.Handle("GET /audit", jsonRoute(s.audit))
	return authenticate(nameByToken, mux)
}

type service struct{ conn *local.Conn }

// upload previews an upsert of the file in the request's body, whose name gives its format.
func (s service) upload(r *http.Request) (*effects.Plan, error) {
	run, err := s.conn.Begin(r.Context(), connector.RunOptions{Limits: connector.Limits{Bytes: maxUploadBytes}})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	table := r.PathValue("table")
	rows, err := upload.Read(r.Context(), run, table, upload.File{Name: r.PathValue("name"), Content: r.Body})
	if err != nil {
		return nil, err
	}
	return s.conn.Preview(r.Context(), effects.UpsertRows{Table: table, Rows: rows})
}

func (s service) waiting(r *http.Request) ([]*effects.Plan, error) { return s.conn.Plans(r.Context()) }

func (s service) plan(r *http.Request) (*effects.Plan, error) {
	return s.conn.Plan(r.Context(), r.PathValue("plan"))
}

// approve applies a plan. A client may safely repeat the request.
func (s service) approve(r *http.Request) ([]effects.Outcome, error) {
	plan, err := s.plan(r)
	if err != nil {
		return nil, err
	}
	if plan.Request.Actor == effects.AuditFrom(r.Context()).Actor {
		return nil, errOwnPlan
	}
	return s.conn.Apply(r.Context(), plan)
}

func (s service) reject(r *http.Request) (*effects.Plan, error) {
	plan, err := s.plan(r)
	if err != nil {
		return nil, err
	}
	return plan, s.conn.Discard(r.Context(), plan)
}

// undo previews the reversal of an applied plan. The result is a new plan, which needs approval too.
func (s service) undo(r *http.Request) (*effects.Plan, error) {
	return s.conn.Preview(r.Context(), effects.Undo{Plan: r.PathValue("plan")})
}

func (s service) audit(r *http.Request) ([]effects.Outcome, error) { return s.conn.Log(r.Context()) }

// diff streams every row that a plan would change, as JSON Lines.
func (s service) diff(w http.ResponseWriter, r *http.Request) {
	plan, err := s.plan(r)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/jsonl")
	encoder, hasStarted := json.NewEncoder(w), false
	for row, err := range effects.ChangedRows(s.conn.Diff(r.Context(), plan)) {
		if err == nil {
			err, hasStarted = encoder.Encode(row), true
		}
		switch {
		case err != nil && hasStarted:
			log.Print(err)
			panic(http.ErrAbortHandler) // This breaks the response, so that a part of a diff is not taken for the whole.
		case err != nil:
			writeError(w, err)
			return
		}
	}
}
