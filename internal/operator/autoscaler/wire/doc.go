// Package wire is cluster-autoscaler's externalgrpc protocol. `make generate` writes its code from provider.proto.
package wire
