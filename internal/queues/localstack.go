package queues

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/ory/dockertest/v3/docker"
	"golang.org/x/term"
)

// DefaultLocalStackImage is the last one that starts without an account.
const DefaultLocalStackImage = "localstack/localstack:4.14.0"

const (
	localStackPort = docker.Port("4566/tcp")
	tokenVariable  = "LOCALSTACK_AUTH_TOKEN"
	readyTimeout   = 2 * time.Minute
	pullTimeout    = 15 * time.Minute
)

// ErrNoDocker is Open's answer for localstack when no Docker engine answers.
var ErrNoDocker = errors.New("LocalStack needs Docker, and no Docker engine answers")

// container is driven through dockertest's client. Pool.Run would publish
// every port on every interface, and can be neither interrupted nor undone midway.
type container struct {
	docker   *docker.Client
	name     string
	endpoint string
	client   *sqs.Client
}

func startLocalStack(ctx context.Context, options Options) (*container, error) {
	image := cmp.Or(options.LocalStackImage, DefaultLocalStackImage)
	engine, err := findDocker(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w (%w). Start Docker or set DOCKER_HOST; or use --sqs embedded, which needs nothing, "+
			"or --sqs URL for an emulator that is already running", ErrNoDocker, err)
	}
	c := &container{docker: engine, name: queueName("localstack")}
	if err := c.pull(ctx, image, options); err != nil {
		return nil, fmt.Errorf("pull %s: %w", image, err)
	}
	if err = c.start(ctx, image); err == nil {
		err = c.awaitReady(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", image, err), c.remove())
	}
	return c, nil
}

func (c *container) pull(ctx context.Context, image string, options Options) error {
	if _, err := c.docker.InspectImage(image); !errors.Is(err, docker.ErrNoSuchImage) {
		return err
	}
	limit := cmp.Or(options.pullTimeout, pullTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	pull := docker.PullImageOptions{Context: ctx, Repository: image, OutputStream: io.Discard}
	if options.Progress != nil {
		fmt.Fprintf(options.Progress, "Pulling %s, for up to %v\n", image, limit)
		pull.OutputStream = screen{options.Progress}
	}
	if !strings.Contains(image, "@") { // the client splits off a digest itself
		pull.Repository, pull.Tag = docker.ParseRepositoryTag(image)
		pull.Tag = cmp.Or(pull.Tag, "latest") // with none, Docker pulls every tag
	}
	err := c.docker.PullImage(pull, docker.AuthConfiguration{})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("not done after %v: fetch it with docker pull, and run again", limit)
	}
	return err
}

// screen has what Docker's client asks for before it draws progress bars in place of plain lines.
type screen struct{ *os.File }

func (s screen) FD() uintptr      { return s.Fd() }
func (s screen) IsTerminal() bool { return term.IsTerminal(int(s.Fd())) && os.Getenv("TERM") != "dumb" }

func (c *container) start(ctx context.Context, image string) error {
	// Only dynamic makes queue URLs follow the request's host, and some SDKs send to the host in the URL.
	env := []string{"SERVICES=sqs", "SQS_ENDPOINT_STRATEGY=dynamic", "DISABLE_EVENTS=1"}
	if token := os.Getenv(tokenVariable); token != "" {
		env = append(env, tokenVariable+"="+token)
	}
	// Cut short, the call could create the container after its removal was tried.
	createCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), adminTimeout)
	defer cancel()
	_, err := c.docker.CreateContainer(docker.CreateContainerOptions{
		Context: createCtx,
		Name:    c.name,
		Config: &docker.Config{
			Image:        image,
			Env:          env,
			ExposedPorts: map[docker.Port]struct{}{localStackPort: {}},
			Labels:       map[string]string{"hookforge": "localstack"},
		},
		HostConfig: &docker.HostConfig{
			PortBindings: map[docker.Port][]docker.PortBinding{localStackPort: {{HostIP: "127.0.0.1"}}},
		},
	})
	if err != nil {
		return err
	}
	return c.docker.StartContainerWithContext(c.name, nil, ctx)
}

func (c *container) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		state, err := c.docker.InspectContainerWithContext(c.name, ctx)
		if err != nil {
			return err
		}
		if !state.State.Running {
			return fmt.Errorf("it exited with status %d (images after 4.14 need %s). Its last output:\n%s",
				state.State.ExitCode, tokenVariable, c.lastOutput(ctx))
		}
		if err = c.connect(ctx, state.NetworkSettings); err == nil {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w while its SQS did not answer: %w", ctx.Err(), err)
		}
	}
}

func (c *container) connect(ctx context.Context, network *docker.NetworkSettings) (err error) {
	if network == nil || len(network.Ports[localStackPort]) == 0 {
		return errors.New("its port is not mapped")
	}
	c.endpoint = "http://" + net.JoinHostPort("127.0.0.1", network.Ports[localStackPort][0].HostPort)
	if c.client, err = emulatorClient(ctx, c.endpoint); err != nil {
		return err
	}
	return probe(ctx, c.client)
}

func (c *container) lastOutput(ctx context.Context) string {
	var output bytes.Buffer
	err := c.docker.Logs(docker.LogsOptions{
		Context: ctx, Container: c.name, Tail: "20",
		Stdout: true, Stderr: true, OutputStream: &output, ErrorStream: &output,
	})
	if err != nil {
		return "(not available: " + err.Error() + ")"
	}
	return strings.TrimSpace(output.String())
}

func (c *container) remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	err := c.docker.RemoveContainer(docker.RemoveContainerOptions{Context: ctx, ID: c.name, Force: true, RemoveVolumes: true})
	if _, gone := errors.AsType[*docker.NoSuchContainer](err); err != nil && !gone {
		return fmt.Errorf("remove the container %s: %w", c.name, err)
	}
	return nil
}
