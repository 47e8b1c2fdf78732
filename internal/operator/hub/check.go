package hub

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
)

// lastSecond is the end of the year 9999, past which the API takes no time.
const lastSecond = 253402300799

var (
	camelCase = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,63}$`)
	spoolID   = regexp.MustCompile(`^[A-Za-z0-9]{1,64}$`)
)

// check names the first limit that a message breaks.
func check(up *wire.Up, greeted bool) error {
	if isHello := up.GetHello() != nil; isHello == greeted {
		return errors.New("a stream has one Hello, which comes first")
	}
	switch body := up.GetBody().(type) {
	case *wire.Up_Hello:
		return checkHello(body.Hello)
	case *wire.Up_Report:
		return checkReport(body.Report)
	case *wire.Up_Events:
		return checkEvents(body.Events)
	case *wire.Up_Heartbeat:
		return nil
	}
	return errors.New("the message has no body that this hub knows")
}

func checkCount(what string, n, most int) error {
	if n > most {
		return fmt.Errorf("there are %d %s, and the limit is %d", n, what, most)
	}
	return nil
}

// checkText takes only what protocol.OneLine would leave as it is.
func checkText(what string, most int, texts ...string) error {
	for _, text := range texts {
		if len(text) > most || protocol.OneLine(text, most) != text {
			return fmt.Errorf("%s must be one printable line of at most %d bytes", what, most)
		}
	}
	return nil
}

func checkWords(what string, words ...string) error {
	for _, word := range words {
		if !camelCase.MatchString(word) {
			return fmt.Errorf("%s must be one word in CamelCase, not %.64q", what, word)
		}
	}
	return nil
}

func checkHello(h *wire.Hello) error {
	for kind, sequence := range h.GetSequences() {
		if err := checkWords("a kind of document", kind); err != nil {
			return err
		} else if sequence < 0 || sequence >= protocol.MaxSequence {
			return fmt.Errorf("the sequence of the %s is out of range", kind)
		}
	}
	return cmp.Or(
		checkText("the version", protocol.MaxName, h.GetVersion()), checkCount("sequences", len(h.GetSequences()), protocol.MaxList),
		checkCount("capabilities", len(h.GetCapabilities()), protocol.MaxList), checkWords("a capability", h.GetCapabilities()...),
	)
}

func checkReport(r *wire.Report) error {
	if r.GetSnapshot() < 0 || r.GetSnapshot() >= protocol.MaxSequence {
		return errors.New("the version of the snapshot is out of range")
	}
	err := cmp.Or(
		checkCount("packs", len(r.GetPacks()), protocol.MaxPacks), checkCount("conditions", len(r.GetConditions()), protocol.MaxList),
		checkCount("node versions", len(r.GetNodeVersions()), protocol.MaxList), checkText("a node version", protocol.MaxName, r.GetNodeVersions()...),
	)
	if err != nil {
		return err
	}
	for _, p := range r.GetPacks() {
		err = cmp.Or(err, checkText("a pack's name", protocol.MaxName, p.GetName()), checkCount("objects of one pack", len(p.GetChanged())+len(p.GetDeleted()), protocol.MaxNamed),
			checkText("an object's name", protocol.MaxName, p.GetChanged()...), checkText("an object's name", protocol.MaxName, p.GetDeleted()...))
	}
	for _, c := range r.GetConditions() {
		err = cmp.Or(err, checkWords("a condition's type and reason", c.GetType(), c.GetReason()), checkText("a condition's message", protocol.MaxText, c.GetMessage()))
	}
	return err
}

func checkEvents(batch *wire.Events) error {
	last := batch.GetAcknowledged()
	switch {
	case !spoolID.MatchString(batch.GetSpool()):
		return errors.New("a spool's ID is up to 64 letters and digits")
	case len(batch.GetEvents()) == 0:
		return errors.New("there are no events in the message")
	case len(batch.GetEvents()) > protocol.MaxEvents:
		return checkCount("events", len(batch.GetEvents()), protocol.MaxEvents)
	}
	for _, e := range batch.GetEvents() {
		if last < 0 || e.GetSequence() <= last || e.GetSequence() > protocol.MaxSequence {
			return errors.New("the sequences of events must rise, from above the acknowledged one")
		} else if e.GetUnixSeconds() < 0 || e.GetUnixSeconds() > lastSecond {
			return errors.New("an event's time is out of range")
		}
		last = e.GetSequence()
		if err := cmp.Or(checkWords("an event's reason", e.GetReason()), checkText("an event's subject", protocol.MaxName, e.GetSubject()), checkText("an event's message", protocol.MaxText, e.GetMessage())); err != nil {
			return err
		}
	}
	return nil
}
