// An agent that uses wardstream's topics directly. It asks to run a job, and waits for an approver.
//
// Usage: go run . [-prefix TOPIC_PREFIX] [-agent AGENT_ID] HOST:PORT
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
)

func main() {
	prefix := flag.String("prefix", "", "the deployment's kafka.topic_prefix")
	agentID := flag.String("agent", "go-agent", "the agent_id")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: go run . [-prefix TOPIC_PREFIX] [-agent AGENT_ID] HOST:PORT")
	}
	if err := run(context.Background(), flag.Arg(0), *prefix, *agentID); err != nil {
		log.Fatal("stopped: ", err)
	}
}

func run(ctx context.Context, server, prefix, agentID string) error {
	client, err := Connect(ctx, server, prefix, agentID)
	if err != nil {
		return err
	}
	defer client.Close()
	session, callID := rand.Text(), rand.Text()

	message, err := client.Submit(ctx, "messages", "classify", Fields{
		"session_id": session, "channel_type": "owner_dm", "text": "Please run the solver on the Zürich model.",
	})
	if err != nil {
		return err
	}
	// The message has no verdict yet, so `after` names it. A call that overtakes it is at best held.
	call, err := client.Submit(ctx, "actions", "gate", Fields{
		"session_id": session, "channel_type": "owner_dm", "after": []string{message.ID},
		"call_id": callID, "tool": "run_job", "action_type": "exec",
		"arguments": Fields{"job": "solver", "model": "Zürich", "tolerance": 1e-7},
	})
	if err != nil {
		return err
	}
	scan, err := client.Verdict(ctx, message)
	if err != nil {
		return err
	}
	fmt.Println("message:", scan.Decision)
	if scan.Decision == "block" {
		return errors.New(scan.Explanation)
	}
	verdict, err := client.Verdict(ctx, call)
	if err != nil {
		return err
	}
	fmt.Println("call:", verdict.Recommendation)

	// Verdict resends by itself when a reply is lost. This shows what it then gets.
	if err := client.Send(ctx, call); err != nil {
		return err
	}
	if verdict, err = client.Verdict(ctx, call); err != nil {
		return err
	}
	fmt.Println("resent:", verdict.Recommendation, "replayed:", verdict.Replayed)

	mayRun := verdict.Recommendation == "allow"
	if verdict.ApprovalID != "" {
		fmt.Println("waiting for: wardstream approvals approve", verdict.ApprovalID)
		outcome, err := client.Outcome(ctx, verdict.ApprovalID)
		if err != nil {
			return err
		}
		fmt.Println("prompt:", outcome)
		mayRun = outcome == "approved"
	}
	if !mayRun {
		fmt.Println("did not run")
		return nil
	}

	fmt.Println("ran") // A real agent runs its tool here.
	// The result is judged before a model reads it, and it uses the approval up.
	scan, err = client.Ask(ctx, "messages", "classify", Fields{
		"session_id": session, "channel_type": "tool_result", "tool": "run_job", "call_id": callID,
		"text": "Converged after 12 steps.",
	})
	if err == nil {
		fmt.Println("result:", scan.Decision)
	}
	return err
}
