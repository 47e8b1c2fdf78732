// Package protocol is what an agent and the hub agree on beside their messages: the
// limits, the documents, and what enrolment leaves in a cluster.
package protocol

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The limits of the stream. The hub ends one that breaks them.
const (
	// MaxUp and MaxDown are the sizes of a message, in bytes. A document must fit in a ConfigMap.
	MaxUp   = 512 << 10
	MaxDown = 704 << 10
	// MaxName and MaxText are the bytes in a name, and in any other text.
	MaxName = 200
	MaxText = 1000
	// MaxList is for capabilities, sequences, conditions and versions.
	MaxList = 32
	// MaxPacks are in a report, and MaxNamed objects in each of those.
	MaxPacks = 100
	MaxNamed = 20
	// MaxEvents are in one message.
	MaxEvents = 100
	// MaxSequence leaves room to count on.
	MaxSequence = 1 << 62

	// Heartbeat is how often an agent speaks, and Silence how long either side waits for the other.
	Heartbeat = 10 * time.Second
	Silence   = 35 * time.Second
)

// ServerName is in the hub's certificate, so that it can be reached at any address.
const ServerName = "hub.lemnos.dev"

// The capabilities that are not a kind of document.
const (
	CapabilityDrift  = "Drift"
	CapabilityEvents = "Events"
)

// OneLine returns at most some bytes of a text, as one line with nothing that a terminal would obey.
func OneLine(text string, most int) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
	if len(text) <= most {
		return text
	}
	end := most - len("…")
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
