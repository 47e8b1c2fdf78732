package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	credentialsTime = time.Minute
	// renewal is how long before they expire temporary credentials are replaced.
	renewal = 2 * time.Minute
)

// Keys are static credentials.
type Keys struct{ AccessKeyID, SecretAccessKey string }

// Format prints no secret, whatever the verb.
func (k Keys) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "keys("+k.AccessKeyID+")") }

// complete fills in what the AWS environment and profile have to say, and returns
// the credentials. AWS's own library finds them, so that they are the ones that the
// aws program would use. It fetches none before the first request.
func (o *Options) complete() (*credentials.Credentials, error) {
	if o.Keys != nil {
		return credentials.NewStaticV4(o.Keys.AccessKeyID, o.Keys.SecretAccessKey, ""), nil
	}
	ctx := context.Background()
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(o.Region), config.WithLogger(logging.Nop{}),
		// The mode "auto" would ask the instance for its region right away.
		config.WithDefaultsMode(aws.DefaultsModeLegacy),
		config.WithCredentialsCacheOptions(func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = renewal }),
	)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}

	o.Region = loaded.Region
	ignoreEndpoints, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, loaded.ConfigSources)
	for _, source := range loaded.ConfigSources {
		var forS3, forAll, caFile string
		switch source := source.(type) {
		case config.EnvConfig:
			forS3, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			forAll, caFile = source.BaseEndpoint, source.CustomCABundle
		case config.SharedConfig:
			forS3, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			forAll, caFile = source.BaseEndpoint, source.CustomCABundle
		}
		if o.CAFile = cmp.Or(o.CAFile, caFile); !ignoreEndpoints {
			o.Endpoint = cmp.Or(o.Endpoint, forS3, forAll)
		}
	}
	return credentials.New(chain{loaded.Credentials}), nil
}

// chain gives the S3 client the credentials of AWS's library.
type chain struct{ provider aws.CredentialsProvider }

// IsExpired has the client ask every time, since the provider keeps its own cache.
func (chain) IsExpired() bool { return true }

func (c chain) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

func (c chain) Retrieve() (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTime)
	defer cancel()
	found, err := c.provider.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The library's message can quote what the process printed.
		return credentials.Value{}, errors.New("no AWS credentials: the profile's credential_process failed, or printed something else")
	} else if err != nil {
		return credentials.Value{}, fmt.Errorf("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%w)", err)
	}
	return credentials.Value{
		AccessKeyID: found.AccessKeyID, SecretAccessKey: found.SecretAccessKey, SessionToken: found.SessionToken, SignerType: credentials.SignatureV4,
	}, nil
}
