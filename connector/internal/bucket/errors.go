package bucket

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/remote"
)

var (
	plainCode = regexp.MustCompile(`^[A-Za-z_]{1,60}$`)
	query     = regexp.MustCompile(`\?[^\s"]+`)
)

// unmetConditions are the codes with which S3, Azure and GCS say that an object does
// not have the expected version. A 412 with another code has another cause, such as a lease.
var unmetConditions = []string{"PreconditionFailed", "ConditionNotMet", "TargetConditionNotMet", "conditionNotMet"}

// protections are the codes, with statuses other than 412, for an object that may not be changed.
var protections = []string{"retentionPolicyNotMet", "objectUnderActiveHold", "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold"}

const protectionAdvice = "; check for a lease, a hold or a policy on the object or its bucket"

// StatusError returns the error for an HTTP status and a service's error code. It leaves out the rest of the
// response, which may contain a request's signature.
func StatusError(status int, code string) error {
	hasCode := plainCode.MatchString(code)
	if !hasCode {
		code = http.StatusText(status)
	}
	text := fmt.Sprintf("the server answers %d %s", status, code)
	switch {
	case status == http.StatusTooManyRequests, code == "SlowDown", code == "RequestTimeout",
		code == "ConditionalRequestConflict", code == "OperationAborted": // S3 asks for these two to be retried.
		return remote.Transient{Text: text, Harmless: true}
	case status == http.StatusNotImplemented:
		return connector.Errorf(connector.ErrUnsupported, "%s", text)
	case status == http.StatusInternalServerError, status == http.StatusServiceUnavailable:
		return remote.Transient{Text: text, Ended: true}
	case status < 300, // Other codes, such as 504, come from a gateway that the request may have passed.
		status >= 500, status == http.StatusRequestTimeout:
		return remote.Transient{Text: text}
	case status == http.StatusNotFound, status == http.StatusGone:
		return connector.Errorf(connector.ErrNotFound, "not found: %s", text)
	case status == http.StatusPreconditionFailed && (!hasCode || slices.Contains(unmetConditions, code)),
		status == http.StatusRequestedRangeNotSatisfiable, code == "BlobAlreadyExists":
		return remote.ErrReplaced
	case status == http.StatusPreconditionFailed, slices.Contains(protections, code):
		text += protectionAdvice
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		text += "; check the credentials, and what they permit"
	case status < 400:
		text += "; check the region and the endpoint"
	}
	return connector.Errorf(connector.ErrInvalid, "%s", text)
}

// NetworkError returns the error for a request that got no response, or nil if err is nil. It removes the query
// from any URL, since that may hold a token.
func NetworkError(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return NetworkError(request.Err)
	}
	if err == nil || errors.Is(err, connector.ErrInvalid) { // A secret could not be read.
		return err
	}
	op, ok := errors.AsType[*net.OpError](err)
	return remote.Transient{Text: "no answer from the server: " + query.ReplaceAllString(err.Error(), ""), Harmless: ok && op.Op == "dial"}
}
