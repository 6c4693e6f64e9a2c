"""Takes two messages through the SQS endpoint given as the argument."""
import json
import sys

import boto3

sqs = boto3.client("sqs", endpoint_url=sys.argv[1])
dlq = sqs.create_queue(QueueName="dlq")["QueueUrl"]
arn = sqs.get_queue_attributes(QueueUrl=dlq, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
policy = json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 1})
jobs = sqs.create_queue(QueueName="jobs", Attributes={"RedrivePolicy": policy})["QueueUrl"]
assert sqs.get_queue_url(QueueName="jobs")["QueueUrl"] == jobs

attributes = {"raw": {"DataType": "Binary", "BinaryValue": b"\x00\xff"}}
sqs.send_message_batch(QueueUrl=jobs, Entries=[
    {"Id": "a", "MessageBody": "done"},
    {"Id": "b", "MessageBody": "doomed \U0001FA9D", "MessageAttributes": attributes},
])
done, doomed = sqs.receive_message(QueueUrl=jobs, MaxNumberOfMessages=10, VisibilityTimeout=600)["Messages"]
sqs.delete_message(QueueUrl=jobs, ReceiptHandle=done["ReceiptHandle"])
sqs.change_message_visibility(QueueUrl=jobs, ReceiptHandle=doomed["ReceiptHandle"], VisibilityTimeout=0)
assert "Messages" not in sqs.receive_message(QueueUrl=jobs)

(dead,) = sqs.receive_message(QueueUrl=dlq, AttributeNames=["All"], MessageAttributeNames=["All"])["Messages"]
assert dead["Body"] == "doomed \U0001FA9D", dead
assert dead["MessageAttributes"] == attributes, dead
assert dead["Attributes"]["ApproximateReceiveCount"] == "2", dead

try:
    sqs.get_queue_url(QueueName="none")
    sys.exit("a missing queue was found")
except sqs.exceptions.QueueDoesNotExist as error:
    assert error.response["Error"]["Code"] == "AWS.SimpleQueueService.NonExistentQueue", error.response
