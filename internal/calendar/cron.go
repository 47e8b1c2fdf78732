// Package calendar says when cron schedules fire, and when windows are open. It
// reads no clock, and every search in it is bounded.
//
// Where a zone's clocks change, a wall time that is skipped fires once, as the gap
// ends, and one that is repeated fires the first time. A cron that runs every hour
// goes by elapsed time instead, and so keeps its pace.
package calendar

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1

// Cron is a schedule in a time zone.
type Cron struct {
	// walls is only ever given wall times, written as UTC, where no clock changes.
	walls *cron.SpecSchedule
	zone  *time.Location
}

// ParseCron takes five fields, or a name such as @daily. An empty zone is UTC.
func ParseCron(text, zone string) (*Cron, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	switch text = strings.TrimSpace(text); {
	case strings.HasPrefix(text, "TZ="), strings.HasPrefix(text, "CRON_TZ="):
		return nil, fmt.Errorf("the cron %q names a zone, which belongs in timeZone", text)
	case strings.HasPrefix(text, "@every"):
		return nil, fmt.Errorf("the cron %q names no time of day: give five fields, such as \"0 */6 * * *\"", text)
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("the cron %q is not valid: %w", text, err)
	}
	// Only @every gives another type.
	walls, _ := parsed.(*cron.SpecSchedule)
	walls.Location = time.UTC
	// The search covers five years, and so a 29 February.
	if walls.Minute == 0 || walls.Hour == 0 || walls.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("the cron %q never fires", text)
	}
	return &Cron{walls, location}, nil
}

// Next returns the first time that it fires after a time, in UTC, or zero if that
// is over five years away.
func (c *Cron) Next(after time.Time) time.Time {
	if c.walls.Hour&everyHour == everyHour {
		return c.nextElapsed(after.UTC())
	}
	offset, _ := offsetAt(c.zone, after)
	// This goes round only for repeated times, which have had their turn.
	for wall := c.nextWall(after.UTC().Add(offset)); !wall.IsZero(); wall = c.nextWall(wall) {
		if at := reached(c.zone, wall); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// nextElapsed fires whenever the clock on the wall matches, be that twice or never.
func (c *Cron) nextElapsed(after time.Time) time.Time {
	for from, limit := after, after.AddDate(6, 0, 0); from.Before(limit); {
		offset, end := offsetAt(c.zone, from)
		wall := c.nextWall(after.Add(offset))
		if wall.IsZero() {
			break
		}
		if at := wall.Add(-offset); end.IsZero() || at.Before(end) {
			return at
		}
		after, from = end.Add(-time.Second), end
	}
	return time.Time{}
}

// nextWall starts from the end of the minute, as the library would count its seconds.
func (c *Cron) nextWall(after time.Time) time.Time {
	return c.walls.Next(after.Truncate(time.Minute).Add(59 * time.Second))
}

// Last returns the last time that it fires after one time and no later than
// another, or zero if there is none.
func (c *Cron) Last(after, until time.Time) time.Time {
	first := c.Next(after)
	if first.IsZero() || first.After(until) {
		return time.Time{}
	}
	// It halves the span, since that may hold years of minutes.
	minute := func(n int) time.Time { return first.Add(time.Duration(n) * time.Minute) }
	return minute(sort.Search(int(until.Sub(first)/time.Minute), func(n int) bool {
		next := c.Next(minute(n))
		return next.IsZero() || next.After(until)
	}))
}
