"""Services on the internet: single sign-on, mail and documents, and AWS."""

from dataclasses import replace
from typing import Any

from blueteam_env.world.events import CloudCall, Mail, OfficeOperation, SignIn
from blueteam_env.world.founding import cloud_key
from blueteam_env.world.session import CloudAccess, RefusedError, Session, action

_HEX = "0123456789abcdef"


@action
def sign_in(
    s: Session, login: str, application: str, method: str = "Mobile app notification"
) -> Session:
    account = s.world.org.accounts[login]
    token = "-".join(s.dice.text(_HEX, length) for length in (8, 4, 4))
    session = s.onward(s.machine, account)
    event = SignIn(session.think(), s.machine, account, s.uplink, application, method, token)
    session.sign_in, session.logon, session.shell = s.record(event), s.logon, s.shell
    s.world.sign_ins[account].append(event)
    return session


@action
def resume(s: Session, login: str, application: str) -> Session:
    """Come back with the cookie of the account's latest session, and so with no password."""
    account = s.world.org.accounts[login]
    earlier = [each for each in s.world.sign_ins[account] if each.at < s.at]
    if not earlier:
        raise RefusedError
    session, token = s.onward(s.machine, account), max(earlier, key=lambda each: each.at).session
    event = SignIn(
        session.think(), s.machine, account, s.uplink, application, "Previously satisfied", token
    )
    session.sign_in = s.record(event)
    return session


@action
def sign_in_refused(s: Session, login: str, application: str, failure: str = "password") -> None:
    method = "Password" if failure == "password" else "Mobile app notification"
    account = s.world.org.accounts[login]
    s.record(SignIn(s.think(), s.machine, account, s.uplink, application, method, None, failure))


@action
def office(s: Session, operation: str, target: str, parameters: str | None = None) -> None:
    assert s.sign_in
    done = (s.sign_in.session, operation, target, parameters)
    s.at += s.dice.skewed(1, 30)
    s.record(OfficeOperation(s.at, s.machine, s.account, s.uplink, *done))


@action
def send(s: Session, recipient: str, subject: str, attachment: str = "", link: str = "") -> None:
    """Send mail from the session's own mailbox."""
    sender = s.world.org.mailbox(s.account)
    s.record(
        Mail(
            s.think(),
            s.machine,
            sender,
            recipient,
            s.uplink.ip,
            subject,
            attachment or None,
            link or None,
        )
    )
    if s.sign_in and (attachment or link or not recipient.endswith(s.world.org.domain)):
        office(s, "Send", subject, f"To={recipient}")


@action
def deliver(
    s: Session, sender: str, recipient: str, subject: str, attachment: str = "", link: str = ""
) -> None:
    """Mail arrives from outside."""
    server = s.world.org.outside.resolve(f"mail.{sender.partition('@')[2]}")
    s.record(
        Mail(
            s.tick(),
            s.machine,
            sender,
            recipient,
            server,
            subject,
            attachment or None,
            link or None,
        )
    )


@action
def use_key(s: Session, login: str, user_agent: str) -> Session:
    """Sign AWS calls with an account's access key."""
    account = s.world.org.accounts[login]
    if account.cloud_key is None:
        raise RefusedError
    session = s.onward(s.machine, account)
    session.cloud = CloudAccess(account.cloud_key, user_agent, s.world.org.cloud_region)
    return session


@action
def aws(s: Session, call: str, parameters: str | None = None, outcome: str = "allowed") -> None:
    """Make a call such as s3:ListBuckets."""
    _call(s, call, parameters or None).is_denied = outcome == "denied"


@action
def region(s: Session, name: str) -> None:
    assert s.cloud
    s.cloud.region = name


@action
def new_key(s: Session, user: str) -> None:
    made = {"accessKey": {"userName": user, "accessKeyId": cloud_key(s.dice), "status": "Active"}}
    _call(s, "iam:CreateAccessKey", f'{{"userName":"{user}"}}', made)


@action
def assume_role(s: Session, role: str) -> None:
    assert s.cloud
    key, arn = cloud_key(s.dice, "ASIA"), f"arn:aws:iam::{s.world.org.cloud_account}:role/{role}"
    parameters = f'{{"roleArn":"{arn}","roleSessionName":"{s.account.name}"}}'
    _call(s, "sts:AssumeRole", parameters, {"credentials": {"accessKeyId": key}})
    s.cloud = replace(s.cloud, key=key, role=role)


def _call(
    s: Session, call: str, parameters: str | None, made: dict[str, Any] | None = None
) -> CloudCall:
    assert s.cloud
    cloud, (service, _, name) = s.cloud, call.partition(":")
    s.at += s.dice.skewed(0.5, 40)
    where = "us-east-1" if service == "iam" else cloud.region
    signed = (cloud.key, cloud.role, cloud.user_agent, where)
    return s.record(
        CloudCall(s.at, s.machine, s.account, s.uplink, *signed, service, name, parameters, made)
    )
