package cloud

import "time"

// Bucket is a rate limit. It starts full, and is not safe for concurrent use.
type Bucket struct {
	Size int
	// Every is the time in which one request comes back.
	Every time.Duration

	full time.Time
}

// Take spends a request, or returns how long it is until there is one.
func (b *Bucket) Take(now time.Time) (wait time.Duration) {
	next := b.Full(now).Add(b.Every)
	if wait = next.Sub(now) - time.Duration(b.Size)*b.Every; wait > 0 {
		return wait
	}
	b.full = next
	return 0
}

// Full returns when every request will have come back.
func (b *Bucket) Full(now time.Time) time.Time {
	if b.full.After(now) {
		return b.full
	}
	return now
}

// Remaining returns how many requests are left.
func (b *Bucket) Remaining(now time.Time) int {
	return b.Size - int((b.Full(now).Sub(now)+b.Every-1)/b.Every)
}
