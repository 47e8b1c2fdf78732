// Package policy decides what a token and a certificate request are granted. It
// has no clock and does no I/O.
//
// A refusal never quotes the caller. Any name in it is one that the grants or
// the signer's certificate list, so it is safe to log.
package policy

import "fmt"

// A Reason says why a request was refused. It is stable, and labels a metric.
type Reason string

// The reasons for a refusal.
const (
	ReasonNotReady       Reason = "NotReady"
	ReasonRateLimited    Reason = "RateLimited"
	ReasonWrongToken     Reason = "WrongToken"
	ReasonExpiredToken   Reason = "ExpiredToken"
	ReasonTooLarge       Reason = "TooLarge"
	ReasonMalformed      Reason = "Malformed"
	ReasonUnsupportedKey Reason = "UnsupportedKey"
	ReasonPrivileged     Reason = "Privileged"
	ReasonForeignName    Reason = "ForeignName"
	ReasonUnknownMachine Reason = "UnknownMachine"
	ReasonWrongAddress   Reason = "WrongAddress"
	ReasonNoAddressYet   Reason = "NoAddressYet"
)

// A Refusal is the answer to a request that gets no certificate.
type Refusal struct {
	Reason Reason
	Detail string
}

// Refuse makes a Refusal.
func Refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (r *Refusal) String() string { return string(r.Reason) + ": " + r.Detail }
