package signer

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A pace is a number of requests a second, after a burst.
type pace struct {
	perSecond rate.Limit
	burst     int
}

// Requests with a right token and those without have separate limiters, so the
// latter use up nothing of the former. A source's burst admits a large pool
// that boots all at once behind one address, and has to ask twice.
var (
	rightPerSource = pace{perSecond: 200, burst: 2000}
	rightOverall   = pace{perSecond: 400, burst: 4000}
	wrongPerSource = pace{perSecond: 5, burst: 50}
	wrongOverall   = pace{perSecond: 50, burst: 500}
)

const maxCallers = 4096

// A caller is a source together with its pool, so that one pool cannot use up
// the share of another behind the same address.
type caller struct {
	source netip.Prefix
	pool   string
}

// A limiter limits each caller, and all of them together.
type limiter struct {
	each    pace
	mu      sync.Mutex
	overall *rate.Limiter
	callers map[caller]*rate.Limiter
}

func newLimiter(each, overall pace) *limiter {
	return &limiter{each: each, overall: rate.NewLimiter(overall.perSecond, overall.burst), callers: map[caller]*rate.Limiter{}}
}

// exceeded counts a request, or else says which limit it is over.
func (l *limiter) exceeded(c caller, now time.Time) (limit string, over bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.overall.TokensAt(now) < 1 {
		return "from all addresses together", true
	}
	own := l.callers[c]
	if own == nil {
		// Forgetting gives every caller a new burst, which the overall limit still caps.
		if len(l.callers) >= maxCallers {
			clear(l.callers)
		}
		own = rate.NewLimiter(l.each.perSecond, l.each.burst)
		l.callers[c] = own
	}
	if !own.AllowN(now, 1) {
		return "from this address", true
	}
	l.overall.AllowN(now, 1)
	return "", false
}
