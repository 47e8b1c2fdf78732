package kube

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

// behind reports whether some API server is of an earlier minor than target.
func behind(nodes map[string]facts.Node, target version.Version) bool {
	for _, node := range nodes {
		for _, pod := range node.StaticPods {
			if pod.Name == string(machineconfig.APIServer) && machineconfig.ImageVersion(pod.Image).Minor < target.Minor {
				return true
			}
		}
	}
	return false
}

// deprecatedUse matches the metric in which an API server counts requests for
// deprecated APIs. Its labels come in alphabetical order.
var deprecatedUse = regexp.MustCompile(`(?m)^apiserver_requested_deprecated_apis\{group="([^"]*)",removed_release="([^"]+)",resource="([^"]*)",subresource="[^"]*",version="([^"]*)"\} 1$`)

// removedAPIs asks every API server, since each knows only its own clients.
// Those that do not answer have none.
func (c *Client) removedAPIs(ctx context.Context) ([]facts.RemovedAPI, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	metrics := make([][]byte, len(c.servers))
	var group errgroup.Group
	for i, s := range c.servers {
		group.Go(func() error {
			text, err := s.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
			if err == nil {
				metrics[i] = append(text, '\n')
			}
			return err
		})
	}
	if err := group.Wait(); err != nil && len(slices.Concat(metrics...)) == 0 {
		return nil, fmt.Errorf("read the API servers' metrics: %w", err)
	}

	var apis []facts.RemovedAPI
	for _, text := range metrics {
		for _, label := range deprecatedUse.FindAllStringSubmatch(string(text), -1) {
			if in, err := version.ParseMinor(label[2]); err == nil {
				apis = append(apis, facts.RemovedAPI{Name: strings.TrimSuffix(label[3]+"."+label[4]+"."+label[1], "."), In: in})
			}
		}
	}
	slices.SortFunc(apis, func(a, b facts.RemovedAPI) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(apis), nil
}
