package calendar

import (
	"fmt"
	"time"
)

const (
	maxDuration = 31 * 24 * time.Hour
	// horizon is how far a closing is looked for.
	horizon = 400 * 24 * time.Hour
	// maxRounds bounds a search. A round gains at least a minute, so that is over a week.
	maxRounds = 12000
)

// Window opens whenever a cron fires, and stays open for an elapsed time.
type Window struct {
	opens    *Cron
	duration time.Duration
}

// ParseWindow takes a cron and a zone as ParseCron does, and a duration such as "4h".
func ParseWindow(cron, zone, duration string) (Window, error) {
	opens, err := ParseCron(cron, zone)
	if err != nil {
		return Window{}, err
	}
	switch d, err := time.ParseDuration(duration); {
	case err != nil:
		return Window{}, fmt.Errorf("the duration %q is not valid: give hours, minutes or seconds, such as 48h or 1h30m", duration)
	case d <= 0:
		return Window{}, fmt.Errorf("the duration %q is not positive", duration)
	case d > maxDuration:
		return Window{}, fmt.Errorf("the duration %q is over 31 days", duration)
	default:
		return Window{opens, d}, nil
	}
}

// Windows are open while any of them is, so those that overlap or adjoin are one.
// An opening is inside a window, and its closing is not.
type Windows []Window

// Opening returns the first moment, from a time on, at which they are open. That
// is the time itself if they are open then, and zero if they never are.
func (ws Windows) Opening(from time.Time) (first time.Time) {
	for _, w := range ws {
		switch opens := w.opens.Next(from.Add(-w.duration)); {
		case opens.IsZero():
		case !opens.After(from):
			return from
		case first.IsZero() || opens.Before(first):
			first = opens
		}
	}
	return first
}

// Open reports whether they are open at a time.
func (ws Windows) Open(at time.Time) bool { return ws.Opening(at).Equal(at) }

// Closing returns the first moment, from a time on, at which they are closed. It
// is zero if they stay open for as far as it looks: over a year, or at least a
// week where thousands of short windows adjoin.
func (ws Windows) Closing(from time.Time) time.Time {
	end := from
	for range maxRounds {
		was := end
		for _, w := range ws {
			if opened := w.opens.Last(end.Add(-w.duration), end); !opened.IsZero() {
				end = opened.Add(w.duration)
			}
		}
		if end.Equal(was) {
			return end
		}
		if end.Sub(from) > horizon {
			break
		}
	}
	return time.Time{}
}

// CommonOpening returns the first moment, from a time on, at which every set is
// open. It is zero if thousands of their openings hold none.
func CommonOpening(from time.Time, sets ...Windows) time.Time {
	for range maxRounds {
		was := from
		for _, ws := range sets {
			if from = ws.Opening(from); from.IsZero() {
				return from
			}
		}
		if from.Equal(was) {
			return from
		}
	}
	return time.Time{}
}
