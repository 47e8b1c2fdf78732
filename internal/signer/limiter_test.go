package signer

import (
	"net/netip"
	"strconv"
	"testing"
	"time"
)

func admitted(l *limiter, c caller, requests int, now time.Time) (n int) {
	for range requests {
		if _, over := l.exceeded(c, now); !over {
			n++
		}
	}
	return n
}

func TestLimitsOfCallersWithARightToken(t *testing.T) {
	l, now := newLimiter(rightPerSource, rightOverall), time.Now()
	nat, other := netip.MustParsePrefix("192.0.2.1/32"), netip.MustParsePrefix("192.0.2.2/32")
	for _, step := range []struct {
		name       string
		caller     caller
		after      time.Duration
		asks, gets int
	}{
		{"a pool behind one address has a burst", caller{nat, "blue"}, 0, 9000, 2000},
		{"which leaves another pool there its own", caller{nat, "green"}, 0, 1000, 1000},
		{"until all together have used theirs", caller{other, "blue"}, 0, 2000, 1000},
		{"then a source has its pace", caller{nat, "blue"}, time.Second, 9000, 200},
		{"and leaves the rest to others", caller{other, "blue"}, time.Second, 9000, 200},
	} {
		if got := admitted(l, step.caller, step.asks, now.Add(step.after)); got != step.gets {
			t.Errorf("%s: %d admitted, want %d", step.name, got, step.gets)
		}
	}
}

func TestALimiterRemembersABoundedNumberOfCallers(t *testing.T) {
	l, now := newLimiter(wrongPerSource, wrongOverall), time.Now()
	for i := range 3 * maxCallers {
		if admitted(l, caller{pool: strconv.Itoa(i)}, 1, now.Add(time.Duration(i)*time.Second)) != 1 || len(l.callers) > maxCallers {
			t.Fatalf("caller %d was refused, or %d are too many to remember", i, len(l.callers))
		}
	}
}
