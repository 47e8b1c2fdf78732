package calendar

import (
	"fmt"
	"regexp"
	"time"

	// A host without a zone database must not turn every window invalid.
	_ "time/tzdata"
)

// zoneName keeps out the other files of a host's database, such as localtime and right/UTC.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zoneName.MatchString(name) && name != "Local" && name != "Factory" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is no IANA name, such as Europe/Berlin", name)
}

// offsetAt returns how far a zone is ahead of UTC, and a time until which that
// holds. That time is zero if it holds for ever.
func offsetAt(zone *time.Location, at time.Time) (offset time.Duration, end time.Time) {
	local := at.In(zone)
	_, seconds := local.Zone()
	// Where Go works from a zone's rule, it ends a leap year a day early.
	if _, end = local.ZoneBounds(); !end.IsZero() && !end.After(at) {
		end = at.Truncate(time.Hour).Add(time.Hour)
	}
	return time.Duration(seconds) * time.Second, end.UTC()
}

// reached returns when a zone's clocks first show a wall time, or jump past it.
func reached(zone *time.Location, wall time.Time) time.Time {
	// No zone is a day ahead of UTC.
	for from := wall.Add(-24 * time.Hour); ; {
		offset, end := offsetAt(zone, from)
		switch at := wall.Add(-offset); {
		case at.Before(from):
			return from
		case end.IsZero() || at.Before(end):
			return at
		}
		from = end
	}
}
