package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// authenticate refuses a request from an unknown user. For any other, it puts the user's name in the
// context, and Berth then records it with each step that the request takes.
func authenticate(nameByToken map[string]string, next http.Handler) http.Handler {
	nameByHash := map[[sha256.Size]byte]string{} // Looking up a hash leaks nothing of a token through timing.
	for token, name := range nameByToken {
		nameByHash[sha256.Sum256([]byte("Bearer "+token))] = name
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isKnown := nameByHash[sha256.Sum256([]byte(strings.TrimSpace(r.Header.Get("Authorization"))))]
		if !isKnown {
			http.Error(w, "a valid bearer token is needed", http.StatusUnauthorized)
			return
		}
		audit := effects.Audit{Actor: name, Reason: r.URL.Query().Get("reason")}
		next.ServeHTTP(w, r.WithContext(effects.WithAudit(r.Context(), audit)))
	})
}

// jsonRoute responds with the result of handle as JSON, or with its error.
func jsonRoute[Result any](handle func(*http.Request) (Result, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			writeError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(result); err != nil {
			log.Print(err)
		}
	})
}

// statusByError has the errors that are the client's to correct. An error matches at most one.
var statusByError = map[error]int{
	errOwnPlan:               http.StatusForbidden,
	connector.ErrNotFound:    http.StatusNotFound,
	connector.ErrConflict:    http.StatusConflict,
	connector.ErrLimit:       http.StatusRequestEntityTooLarge,
	connector.ErrParse:       http.StatusUnprocessableEntity,
	connector.ErrInvalid:     http.StatusUnprocessableEntity,
	connector.ErrUnsupported: http.StatusUnprocessableEntity,
}

func writeError(w http.ResponseWriter, err error) {
	for sentinel, status := range statusByError {
		if errors.Is(err, sentinel) {
			http.Error(w, err.Error(), status)
			return
		}
	}
	log.Print(err)
	http.Error(w, "the request failed; the service's log says why", http.StatusInternalServerError)
}
