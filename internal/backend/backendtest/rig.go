// Package backendtest holds every backend to the contract in package backend.
package backendtest

import (
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
)

// Rig is one site, and what can be done to it. The cases use it one after the other,
// each with owners and names of its own, and each deletes what it has made. A field
// that may be left out takes the cases that need it along.
type Rig struct {
	// New returns a Backend that remembers nothing, as after a crash.
	New func(t *testing.T, owner backend.Owner) backend.Backend
	// Source and Image make a machine that has Capacity.
	Source   v1alpha1.MachineSource
	Image    backend.Image
	Capacity v1alpha1.Capacity
	// Many is more machines than fit a page, and at least 3. The site has room for them.
	Many int
	// SharedNames is set if two owners cannot each have a machine of one name.
	SharedNames bool

	// MakeByHand makes a machine as a person would. intact reports whether it is still as it
	// was made. It may be left out.
	MakeByHand func(t *testing.T, name string) (intact func() bool)
	// Stop switches a machine off, so that it stays off. It may be left out.
	Stop func(t *testing.T, machine backend.Machine)
	// UserData returns what a running machine was given. It may be left out.
	UserData func(t *testing.T, machine backend.Machine) []byte
	// Remains names all that exists at the site for Lemnos's machines, past or present, as
	// the site itself tells. It is asked only when nothing should.
	Remains func(t *testing.T) []string

	// Faults are those that the site can have. Each lasts until heal, or until it has struck.
	Faults map[Fault]func(t *testing.T) (heal func())
	// Refusals are the changes to a good Spec that the backend or its site turns down.
	Refusals []Refusal
	// Secrets are the site's credentials. No error may hold one.
	Secrets []string
}

// Fault is something that goes wrong at a site.
type Fault string

// The faults that the suite knows.
const (
	// LoseCreateReply and LoseDeleteReply let the next such call take effect, and fail it.
	LoseCreateReply Fault = "the reply to a create is lost"
	LoseDeleteReply Fault = "the reply to a delete is lost"
	// NoCapacity and Quota fail a Create, or the machine that it makes.
	NoCapacity Fault = "there is no capacity"
	Quota      Fault = "a quota is used up"
	// RateLimit, BadCredentials and Outage fail a Create, and may fail any other call.
	RateLimit      Fault = "the rate limit is reached"
	BadCredentials Fault = "the credentials are refused"
	Outage         Fault = "the site is down"
	// Echo fails the next Create with an error that quotes the request.
	Echo Fault = "an error quotes the request"
)

// Refusal is a Spec that cannot be made.
type Refusal struct {
	Name string
	// Spoil is given a Spec with a copy of the Source.
	Spoil func(*backend.Spec)
	// Want is the error of Create, or the Failure of the machine that it makes.
	Want error
}
