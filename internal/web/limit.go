package web

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

// The sizes of a request's body.
const (
	maxBody       = 1 << 20
	maxUploadBody = 32 << 20 // a message of the Chat page, with its attachments
	maxSignInBody = 16 << 10
)

const uploadPatience = 10 * time.Minute

// limits are kept by what a caller has proved, not by its address, which behind
// a proxy or on loopback is everyone's. So strangers use up only their own.
type limits struct{ owner, hooks, strangers limit }

func newLimits() limits {
	return limits{
		owner:     limit{rate.NewLimiter(100, 2000)},
		hooks:     limit{rate.NewLimiter(500, 20_000)},
		strangers: limit{rate.NewLimiter(1, 60)},
	}
}

type limit struct{ bucket *rate.Limiter }

// allow counts a request, and answers it if it is one too many.
func (l limit) allow(w http.ResponseWriter) bool {
	if l.bucket.Allow() {
		return true
	}
	w.Header().Set("Retry-After", "1") // each bucket gains at least one a second
	refuse(w, http.StatusTooManyRequests, "too many requests; try again in a second")
	return false
}

// refuseBody answers a request whose body could not be read.
func refuseBody(w http.ResponseWriter, err error) {
	if big, ok := errors.AsType[*http.MaxBytesError](err); ok {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body must be at most %d MB", big.Limit>>20))
		return
	}
	refuse(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
}
