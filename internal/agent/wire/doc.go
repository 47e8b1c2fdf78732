// Package wire is the generated code of the stream between an agent and the hub.
// Its limits are in the package protocol.
package wire
