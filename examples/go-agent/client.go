package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/gowebpki/jcs"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	resendAfter   = 3 * time.Second
	mostSends     = 10
	askAgainAfter = time.Minute
)

// Fields are those of a request, as schemas/ has them. None of them may be nil.
type Fields map[string]any

// An Event keeps its bytes, so that a resend is the same event.
type Event struct {
	ID, digest, topic string
	value             []byte
}

// A Reply has what this agent reads of a verdict, a refusal or a notice.
type Reply struct {
	AgentID        string `json:"agent_id"`
	EventID        string `json:"event_id"`
	RequestDigest  string `json:"request_digest"`
	ApprovalID     string `json:"approval_id"`
	Decision       string
	Recommendation string
	Explanation    string
	Replayed       bool
	Approval       struct{ Status string }
	Error          *struct{ Code, Message string }
}

// A Client is for one goroutine.
type Client struct {
	kafka           *kgo.Client
	prefix, agentID string
	inbox           int32
	expected        map[string]*Reply // By event_id; nil until the reply has come.
}

// Connect starts to read one partition of `verdicts`, with no consumer group.
func Connect(ctx context.Context, server, prefix, agentID string) (*Client, error) {
	// The default partitioner hashes keys with murmur2, which wardstream requires.
	kafka, err := kgo.NewClient(kgo.SeedBrokers(server), kgo.ProducerBatchMaxBytes(8<<20),
		kgo.ProducerLinger(0), kgo.RecordDeliveryTimeout(mostSends*resendAfter))
	if err != nil {
		return nil, err
	}
	// The position is fixed before the first send, or a quick reply would fall behind it.
	verdicts := prefix + "verdicts"
	ends, err := kadm.NewClient(kafka).ListEndOffsets(ctx, verdicts)
	if err = errors.Join(err, ends.Error()); err == nil {
		for partition, end := range ends[verdicts] { // Go picks the first at random.
			kafka.AddConsumePartitions(map[string]map[int32]kgo.Offset{
				verdicts: {partition: kgo.NewOffset().At(end.Offset)},
			})
			return &Client{kafka, prefix, agentID, partition, map[string]*Reply{}}, nil
		}
	}
	kafka.Close()
	return nil, fmt.Errorf("cannot read the topic %s: %v", verdicts, err)
}

// Close ends the connections.
func (c *Client) Close() { c.kafka.Close() }

// Digest is the request_digest of a request's fields and kind, without event_id and agent_id.
func Digest(covered Fields) (string, error) {
	text, err := json.Marshal(covered)
	if err != nil {
		return "", err
	}
	// It rounds an integer beyond 2^53 and wardstream does not, so send such a number as a string.
	canonical, err := jcs.Transform(text)
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:]), err
}

// Submit sends a new event, and does not wait for its reply.
func (c *Client) Submit(ctx context.Context, topic, kind string, request Fields) (Event, error) {
	fields := Fields{"kind": kind, "digest_form": "rfc8785"}
	maps.Copy(fields, request)
	digest, err := Digest(fields)
	if err != nil {
		return Event{}, err
	}
	event := Event{ID: rand.Text(), digest: digest, topic: c.prefix + topic}
	maps.Copy(fields, Fields{
		"event_id": event.ID, "agent_id": c.agentID,
		"v": 1, "sent_at": float64(time.Now().UnixMicro()) / 1e6, "reply_partition": c.inbox,
	})
	if event.value, err = json.Marshal(fields); err != nil {
		return Event{}, err
	}
	return event, c.Send(ctx, event)
}

// Send is safe to repeat: the same event gets the same verdict, and no second record.
func (c *Client) Send(ctx context.Context, event Event) error {
	c.expected[event.ID] = nil
	record := &kgo.Record{Topic: event.topic, Key: []byte(c.agentID), Value: event.value}
	return c.kafka.ProduceSync(ctx, record).FirstErr()
}

// Verdict waits for the reply to an event that was sent, and sends it again while none comes.
func (c *Client) Verdict(ctx context.Context, event Event) (Reply, error) {
	defer delete(c.expected, event.ID)
	for range mostSends {
		switch reply := c.listen(ctx, event.ID, resendAfter); {
		case reply == nil:
			if err := c.Send(ctx, event); err != nil {
				return Reply{}, err
			}
		case reply.Error != nil:
			return Reply{}, fmt.Errorf("%s: %s", reply.Error.Code, reply.Error.Message)
		case reply.RequestDigest != event.digest:
			return Reply{}, errors.New("the verdict is for another request")
		default:
			return *reply, nil
		}
	}
	return Reply{}, errors.New("no verdict came")
}

// Ask submits an event and waits for its reply.
func (c *Client) Ask(ctx context.Context, topic, kind string, request Fields) (Reply, error) {
	event, err := c.Submit(ctx, topic, kind, request)
	if err != nil {
		return Reply{}, err
	}
	return c.Verdict(ctx, event)
}

// Outcome waits until a prompt is approved, denied or expired.
func (c *Client) Outcome(ctx context.Context, approvalID string) (string, error) {
	c.expected[approvalID] = nil // A notice has the approval_id as its event_id.
	defer delete(c.expected, approvalID)
	for {
		// The prompt may have ended before anyone listened, and a notice can be lost.
		state, err := c.Ask(ctx, "actions", "approval_status", Fields{"approval_id": approvalID})
		if err != nil || state.Approval.Status != "pending" {
			return state.Approval.Status, err
		}
		if notice := c.listen(ctx, approvalID, askAgainAfter); notice != nil {
			return notice.Approval.Status, nil
		}
	}
}

// listen reads the inbox, which other clients share, until the reply is there or the time is up.
func (c *Client) listen(ctx context.Context, eventID string, patience time.Duration) *Reply {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for c.expected[eventID] == nil && ctx.Err() == nil {
		for _, record := range c.kafka.PollFetches(ctx).Records() {
			var reply Reply
			if json.Unmarshal(record.Value, &reply) != nil || reply.AgentID != c.agentID {
				continue
			}
			if _, isExpected := c.expected[reply.EventID]; isExpected {
				c.expected[reply.EventID] = &reply
			}
		}
	}
	return c.expected[eventID]
}
