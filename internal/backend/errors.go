package backend

import (
	"errors"
	"fmt"
	"time"
)

// The errors of a Backend. With any of them, the call has made nothing.
var (
	ErrNotFound = errors.New("there is no such machine")
	// ErrNameTaken means that something which Lemnos did not make for this cluster has the name.
	ErrNameTaken = errors.New("the name is taken")
	// ErrNoCapacity may pass by itself, and ErrQuota when somebody raises a limit.
	ErrNoCapacity = errors.New("there is no capacity")
	ErrQuota      = errors.New("a quota is used up")
	// ErrCredentials means that they are wrong, or lack a right.
	ErrCredentials = errors.New("the credentials are refused")
	// ErrInvalid means that the Spec or the site would be refused again.
	ErrInvalid = errors.New("it is not valid")
	// ErrNoImage means that the account has no image to boot.
	ErrNoImage = errors.New("there is no image")
)

// RateLimitError asks for no call to the site for a while.
type RateLimitError struct{ Wait time.Duration }

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("the rate limit is reached, for %s", e.Wait.Round(time.Second))
}
