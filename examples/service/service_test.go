package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

const (
	prices    = "sku,price\n007,9.50\n008,4.00\n"
	newPrices = "price;sku\n4.25;008\n1.10;009\n"
)

// A testService has the table prices, and the users ann and bo, whose tokens are their names.
type testService struct {
	*localtest.Fixture
	t *testing.T
}

func newTestService(t *testing.T) testService {
	table := local.Table{Path: "prices.csv", Key: []string{"sku"}}
	table.Columns = connector.Columns{{Name: "sku", Type: connector.String}, {Name: "price", Type: connector.Decimal(8, 2)}}
	config := local.Config{Tables: map[string]local.Table{"prices": table}, Undo: connector.Duration(time.Hour)}
	return testService{localtest.New(t, config, localtest.Files{"prices.csv": prices}), t}
}

// request sends a request such as "GET /plans" to a new handler, so that nothing is kept in memory
// between requests. It checks the status of the response, and returns its body.
func (s testService) request(user, line, body string, wantStatus int) string {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, response := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+user)
	newHandler(s.Conn, map[string]string{"ann": "ann", "bo": "bo"}).ServeHTTP(response, request)
	if response.Code != wantStatus {
		s.t.Fatalf("%s: got the status %d, want %d: %s", line, response.Code, wantStatus, response.Body)
	}
	return response.Body.String()
}

func call[Result any](s testService, user, line, body string) (result Result) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.request(user, line, body, http.StatusOK)), &result); err != nil {
		s.t.Fatal(err)
	}
	return result
}

func (s testService) wantAudit(want ...string) {
	s.t.Helper()
	var got []string
	for _, o := range call[[]effects.Outcome](s, "bo", "GET /audit", "") {
		got = append(got, fmt.Sprintf("%s %s (%s) %s/%s/%s", o.Status, o.Kind, o.Request.Reason, o.Request.Actor, o.Approval.Actor, o.Resolution.Actor))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("the audit trail is %q, want %q", got, want)
	}
}

func TestUploadDiffApproveAndUndo(t *testing.T) {
	s := newTestService(t)
	plan := call[effects.Plan](s, "ann", "POST /tables/prices/uploads/march.csv?reason=March", newPrices)
	s.WantFiles("*.csv", localtest.Files{"prices.csv": prices})
	if waiting := call[[]effects.Plan](s, "bo", "GET /plans", ""); len(waiting) != 1 || waiting[0].ID != plan.ID {
		t.Errorf("the waiting plans are %v", waiting)
	}

	const wantDiff = `{"item":"1","table":"prices","change":"update_before","row":{"price":4.00,"sku":"008"}}
{"item":"1","table":"prices","change":"update_after","row":{"price":4.25,"sku":"008"}}
{"item":"1","table":"prices","change":"insert","row":{"price":1.10,"sku":"009"}}
`
	if diff := s.request("bo", "GET /plans/"+plan.ID+"/diff", "", http.StatusOK); diff != wantDiff {
		t.Errorf("the diff is\n%s\nwant\n%s", diff, wantDiff)
	}

	s.request("ann", "POST /plans/"+plan.ID+"/approve", "", http.StatusForbidden)
	for _, isRepeat := range []bool{false, true} {
		outcome := call[[]effects.Outcome](s, "bo", "POST /plans/"+plan.ID+"/approve", "")[0]
		if outcome.AlreadyApplied != isRepeat || outcome.Rows != (effects.RowCounts{Updated: 1, Appended: 1}) {
			t.Errorf("got the outcome %+v", outcome)
		}
	}
	s.WantFiles("*.csv", localtest.Files{"prices.csv": "sku,price\n007,9.50\n008,4.25\n009,1.10\n"})

	undo := call[effects.Plan](s, "bo", "POST /plans/"+plan.ID+"/undo?reason=mistake", "")
	if diff := s.request("ann", "GET /plans/"+undo.ID+"/diff", "", http.StatusOK); !strings.Contains(diff, `"delete","row":{"price":1.10,"sku":"009"}`) {
		t.Errorf("the diff of the undo is\n%s", diff)
	}
	s.request("ann", "POST /plans/"+undo.ID+"/approve", "", http.StatusOK)
	s.WantFiles("*.csv", localtest.Files{"prices.csv": prices})
	s.wantAudit("applied upsert_rows (March) ann/bo/", "applied undo (mistake) bo/ann/")
}

func TestARejectedPlanCannotBeApproved(t *testing.T) {
	s := newTestService(t)
	plan := call[effects.Plan](s, "ann", "POST /tables/prices/uploads/march.csv", newPrices)
	s.request("bo", "POST /plans/"+plan.ID+"/reject", "", http.StatusOK)
	s.request("bo", "POST /plans/"+plan.ID+"/approve", "", http.StatusNotFound)
	s.WantFiles("*.csv", localtest.Files{"prices.csv": prices})
	s.wantAudit("failed upsert_rows () ann//bo")
}

func TestAPlanIsOvertakenByAnother(t *testing.T) {
	s := newTestService(t)
	first := call[effects.Plan](s, "ann", "POST /tables/prices/uploads/a.csv", newPrices)
	second := call[effects.Plan](s, "ann", "POST /tables/prices/uploads/b.jsonl", `{"sku": "007", "price": 9.75}`)
	s.request("bo", "POST /plans/"+second.ID+"/approve", "", http.StatusOK)
	s.request("bo", "GET /plans/"+first.ID+"/diff", "", http.StatusConflict)
	s.request("bo", "POST /plans/"+first.ID+"/approve", "", http.StatusConflict)
	s.WantFiles("*.csv", localtest.Files{"prices.csv": "sku,price\n007,9.75\n008,4.00\n"})
}

func TestBadRequests(t *testing.T) {
	s := newTestService(t)
	s.request("eve", "GET /plans", "", http.StatusUnauthorized)
	s.request("ann", "POST /tables/absent/uploads/a.csv", newPrices, http.StatusNotFound)
	s.request("ann", "GET /plans/absent", "", http.StatusNotFound)
	message := s.request("ann", "POST /tables/prices/uploads/a.csv", "sku,price\n007,ask Sales\n", http.StatusUnprocessableEntity)
	if !strings.Contains(message, "a.csv: line 2") {
		t.Errorf("the message does not name the line: %s", message)
	}
}
