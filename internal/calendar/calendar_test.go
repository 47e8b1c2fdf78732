package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/calendar"
)

const layout = "2006-01-02 15:04"

// utc reads a time in UTC, and the empty text as zero.
func utc(text string) time.Time {
	at, _ := time.Parse(layout, text)
	return at
}

func TestACronFires(t *testing.T) {
	// In 2027, Berlin's clocks change at 01:00 UTC on 28 March and on 31 October.
	for name, tt := range map[string]struct {
		cron, zone, after string
		want              []string
	}{
		"in UTC by default":             {"@daily", "", "2027-01-01 00:00", []string{"2027-01-02 00:00", "2027-01-03 00:00"}},
		"as the gap ends":               {"30 2 * * *", "Europe/Berlin", "2027-03-27 00:00", []string{"2027-03-27 01:30", "2027-03-28 01:00", "2027-03-29 00:30"}},
		"once for all of a gap":         {"0,30 2,3 * * *", "Europe/Berlin", "2027-03-28 00:00", []string{"2027-03-28 01:00", "2027-03-28 01:30", "2027-03-29 00:00"}},
		"the first of two times":        {"30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", []string{"2027-10-31 00:30", "2027-11-01 01:30"}},
		"not from within the repeat":    {"30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", []string{"2027-11-01 01:30"}},
		"hourly through a gap":          {"30 * * * *", "Europe/Berlin", "2027-03-28 00:00", []string{"2027-03-28 00:30", "2027-03-28 01:30", "2027-03-28 02:30"}},
		"hourly through a repeat":       {"0 * * * *", "Europe/Berlin", "2027-10-30 23:30", []string{"2027-10-31 00:00", "2027-10-31 01:00", "2027-10-31 02:00"}},
		"hourly, months ahead":          {"0 * 1 7 *", "Europe/Berlin", "2027-01-01 00:00", []string{"2027-06-30 22:00"}},
		"west of Greenwich":             {"30 1 * * *", "America/New_York", "2027-11-07 00:00", []string{"2027-11-07 05:30", "2027-11-08 06:30"}},
		"on a day without a midnight":   {"0 0 * * SUN", "America/Santiago", "2027-09-01 00:00", []string{"2027-09-05 04:00", "2027-09-12 03:00"}},
		"after a gap of half an hour":   {"15 2 * * *", "Australia/Lord_Howe", "2027-10-02 00:00", []string{"2027-10-02 15:30", "2027-10-03 15:15"}},
		"after a day that was left out": {"0 12 * * *", "Pacific/Apia", "2011-12-29 23:00", []string{"2011-12-30 10:00", "2011-12-30 22:00"}},
		"on leap days":                  {"0 0 29 2 *", "", "2027-01-01 00:00", []string{"2028-02-29 00:00", "2032-02-29 00:00"}},
		"as a leap year ends":           {"0 12 * * *", "Europe/Berlin", "2040-12-30 12:00", []string{"2040-12-31 11:00", "2041-01-01 11:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := calendar.ParseCron(tt.cron, tt.zone)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			at := utc(tt.after)
			for range tt.want {
				at = c.Next(at)
				got = append(got, at.Format(layout))
				if last := c.Last(utc(tt.after), c.Next(at).Add(-time.Second)); !last.Equal(at) {
					t.Errorf("the last time before the next is %s, want %s", last, at)
				}
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestWhatIsRefused(t *testing.T) {
	for _, tt := range []struct{ cron, zone, duration, want string }{
		{"", "", "1h", "is not valid"},
		{"* * * *", "", "1h", "exactly 5 fields"},
		{"0 0 0 * * *", "", "1h", "exactly 5 fields"},
		{"61 * * * *", "", "1h", "above maximum"},
		{"TZ=UTC", "", "1h", "belongs in timeZone"},
		{" CRON_TZ=Asia/Tokyo 0 0 * * *", "", "1h", "belongs in timeZone"},
		{"@every 1h", "", "1h", "five fields"},
		{"0 0 30 2 *", "", "1h", "never fires"},
		{", * * * *", "", "1h", "never fires"},
		{"0 0 * , *", "", "1h", "never fires"},
		{"@daily", "Mars/Olympus", "1h", "no IANA name"},
		{"@daily", "Local", "1h", "no IANA name"},
		{"@daily", "localtime", "1h", "no IANA name"},
		{"@daily", "./UTC", "1h", "no IANA name"},
		{"@daily", "Europe", "1h", "no IANA name"},
		{"@daily", " ", "1h", "no IANA name"},
		{"@daily", "+02:00", "1h", "no IANA name"},
		{"@daily", "", "2d", "such as 48h"},
		{"@daily", "", "0", "not positive"},
		{"@daily", "", "-1h", "not positive"},
		{"@daily", "", "744h1s", "over 31 days"},
	} {
		if _, err := calendar.ParseWindow(tt.cron, tt.zone, tt.duration); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q in %q for %q: got %v, want %q", tt.cron, tt.zone, tt.duration, err, tt.want)
		}
	}
}

// windows takes each as CRON|DURATION, in Berlin.
func windows(t *testing.T, texts ...string) (ws calendar.Windows) {
	for _, text := range texts {
		cron, duration, _ := strings.Cut(text, "|")
		w, err := calendar.ParseWindow(cron, "Europe/Berlin", duration)
		if err != nil {
			t.Fatal(err)
		}
		ws = append(ws, w)
	}
	return ws
}

func TestWindows(t *testing.T) {
	for name, tt := range map[string]struct {
		windows              []string
		at, opening, closing string
	}{
		"none never open":            {nil, "2027-01-04 00:00", "", "2027-01-04 00:00"},
		"open as it opens":           {[]string{"0 2 * * *|4h"}, "2027-01-04 01:00", "2027-01-04 01:00", "2027-01-04 05:00"},
		"closed as it closes":        {[]string{"0 2 * * *|4h"}, "2027-01-04 05:00", "2027-01-05 01:00", "2027-01-04 05:00"},
		"the earliest opens":         {[]string{"0 9 * * *|1h", "0 7 * * *|1h"}, "2027-01-04 05:00", "2027-01-04 06:00", "2027-01-04 05:00"},
		"elapsed time over a gap":    {[]string{"0 1 * * *|4h"}, "2027-03-28 00:00", "2027-03-28 00:00", "2027-03-28 04:00"},
		"elapsed time over a repeat": {[]string{"0 1 * * *|4h"}, "2027-10-31 02:00", "2027-10-31 02:00", "2027-10-31 03:00"},
		"overlapping and adjoining":  {[]string{"0 6 * * *|1h", "0 3 * * *|3h", "0 2 * * *|2h"}, "2027-01-04 01:00", "2027-01-04 01:00", "2027-01-04 06:00"},
		"one inside another":         {[]string{"0 2 * * *|8h", "0 3 * * *|1h"}, "2027-01-04 02:30", "2027-01-04 02:30", "2027-01-04 09:00"},
		"a week of minutes":          {[]string{"* * * * MON-SAT|1m"}, "2027-01-04 00:00", "2027-01-04 00:00", "2027-01-09 23:00"},
		"a day of 25 hours":          {[]string{"@daily|24h"}, "2027-01-04 00:00", "2027-01-04 00:00", "2027-10-31 22:00"},
		"always, by the minute":      {[]string{"* * * * *|1m"}, "2027-01-04 00:00", "2027-01-04 00:00", ""},
		"always, many times over":    {[]string{"* * * * *|744h"}, "2027-01-04 00:00", "2027-01-04 00:00", ""},
	} {
		t.Run(name, func(t *testing.T) {
			ws, at := windows(t, tt.windows...), utc(tt.at)
			if diff := cmp.Diff([]any{utc(tt.opening), utc(tt.closing), tt.at == tt.opening}, []any{ws.Opening(at), ws.Closing(at), ws.Open(at)}); diff != "" {
				t.Errorf("opening, closing and open, -want +got:\n%s", diff)
			}
		})
	}
}

func TestCommonOpening(t *testing.T) {
	nights, from := windows(t, "0 2 * * *|2h"), utc("2027-01-04 12:00")
	for other, want := range map[string]string{
		"0 3 * * SAT|8h": "2027-01-09 02:00",
		// The night that skips 02:00 opens at 03:00, and so is still open at 04:00.
		"0 4 * * *|1h": "2027-03-28 02:00",
		"0 5 * * *|1h": "",
	} {
		if got := calendar.CommonOpening(from, nights, windows(t, other)); !got.Equal(utc(want)) {
			t.Errorf("with %s: got %s, want %q", other, got, want)
		}
	}
}
