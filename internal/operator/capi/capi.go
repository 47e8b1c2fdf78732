// Package capi reads Cluster API's objects: those of a cluster that is built on it, and
// the Machines of Nodes that a pool has replaced, which it also scales away.
package capi
