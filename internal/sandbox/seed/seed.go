// Package seed derives every arbitrary choice in a sandbox from one number.
//
// A value depends only on the names that lead to it, never on the order in which
// goroutines ask, so the same number gives the same sandbox.
package seed

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Seed is the source of one arbitrary value, and of further Seeds.
type Seed [sha256.Size]byte

// New returns the Seed that a number stands for.
func New(number uint64) Seed { return Seed{}.For(number) }

// For returns a Seed that is unrelated to the one for any other names.
func (s Seed) For(names ...any) Seed { return sha256.Sum256(fmt.Appendln(s[:], names...)) }

// Uint64 returns a number that is never zero.
func (s Seed) Uint64() uint64 { return max(1, binary.BigEndian.Uint64(s[:])) }

// UUID returns a version 4 UUID.
func (s Seed) UUID() string { return uuid.NewHash(sha256.New(), uuid.Nil, s[:], 4).String() }

// Text returns length characters of alphabet.
func (s Seed) Text(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		if i > 0 && i%len(s) == 0 {
			s = s.For(i)
		}
		text[i] = alphabet[int(s[i%len(s)])%len(alphabet)]
	}
	return string(text)
}

// Jitter returns a duration from d up to twice that. It is drawn to the
// nanosecond, so that two waits under virtual time do not end together.
func (s Seed) Jitter(d time.Duration) time.Duration { return d + time.Duration(s.Uint64()%uint64(d)) }
