import django.db.models.deletion
import django.utils.timezone
import tracker.models.installation
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("analyst", "Analyst"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        default="viewer",
                        max_length=10,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                (
                    "sso_subject",
                    models.TextField(
                        blank=True, help_text="Who they are to the identity provider, once signed in by it."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["email"],
            },
        ),
        migrations.CreateModel(
            name="Commit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("score", models.FloatField(default=0)),
                ("relevant", models.BooleanField(default=False)),
                ("worth_a_look", models.BooleanField(default=False)),
                (
                    "assessment",
                    models.JSONField(
                        default=dict,
                        help_text="`fix_class`, `impact`, `serious`, `surfaces`, `limits` and `reasons`, as on a fix.",
                    ),
                ),
                ("sha", models.CharField(max_length=64)),
                ("subject", models.TextField()),
                ("body", models.TextField(blank=True)),
                (
                    "branch",
                    models.TextField(blank=True, help_text="The branch, or else the release tag, that holds it."),
                ),
                ("committed_at", models.DateTimeField()),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("unreadable", models.TextField(blank=True)),
                (
                    "gone",
                    models.BooleanField(default=False, help_text="No watched branch or tag reaches it any longer."),
                ),
                ("copy", models.BooleanField(default=False, help_text="It is a backport of another commit.")),
                ("noted", models.TextField(blank=True, help_text="The text that it adds to the release notes.")),
                ("record", models.JSONField(default=dict, help_text="What grouping needs: see `exposure.records`.")),
                (
                    "read_with",
                    models.CharField(
                        blank=True, help_text="A digest of the classifier and the profile.", max_length=20
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Deployment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300)),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("owner", models.CharField(blank=True, max_length=300)),
                ("team", models.CharField(blank=True, max_length=200)),
                ("context", models.JSONField(blank=True, default=dict, help_text="Overrides the group's, key by key.")),
                ("images", models.JSONField(blank=True, default=list)),
                ("image_digests", models.JSONField(blank=True, default=list)),
                (
                    "described_images",
                    models.JSONField(blank=True, default=list, help_text="The repositories whose SBOMs it uses."),
                ),
                (
                    "reported_gaps",
                    models.JSONField(blank=True, default=dict, help_text="By kind of file, what it left unknown."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["name", "environment"],
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("context", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ImageSbom",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=71, unique=True)),
                ("repository", models.TextField(blank=True)),
                (
                    "components",
                    models.JSONField(help_text="Each is a name, a version, a purl, an ecosystem and a location."),
                ),
                ("gaps", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=300)),
                ("file_name", models.TextField(blank=True)),
                ("file_format", models.CharField(blank=True, max_length=40)),
                ("sha256", models.CharField(blank=True, max_length=64)),
                ("summary", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sealed_signing_key", models.TextField(blank=True)),
                ("organisation", models.CharField(blank=True, max_length=200)),
                ("days_to_decide", models.JSONField(default=tracker.models.installation.default_days_to_decide)),
                ("days_to_fix", models.JSONField(default=tracker.models.installation.default_days_to_fix)),
                ("max_acceptance_days", models.PositiveIntegerField(default=365)),
                (
                    "second_person",
                    models.CharField(
                        choices=[
                            ("automatic", "Once there is a second approver or admin"),
                            ("on", "Always"),
                            ("off", "Never"),
                        ],
                        default="automatic",
                        max_length=10,
                    ),
                ),
                ("stale_days", models.PositiveIntegerField(default=30)),
            ],
        ),
        migrations.CreateModel(
            name="JobRecord",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("ran_at", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
                (
                    "rests_until",
                    models.DateTimeField(
                        blank=True, help_text="A job that failed is not tried before this.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgedVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "text",
                    models.CharField(help_text="As deployed or typed, such as 3.12.3-1ubuntu0.8.", max_length=200),
                ),
                ("judged_at", models.DateTimeField(blank=True, help_text="Empty while pending.", null=True)),
                (
                    "release",
                    models.CharField(
                        blank=True, help_text="The upstream release that it is judged as.", max_length=200
                    ),
                ),
                ("line", models.CharField(blank=True, max_length=50)),
                ("support", models.CharField(default="unknown", max_length=20)),
                (
                    "vendor_build",
                    models.BooleanField(default=False, help_text="It may carry a distribution's own patches."),
                ),
                ("problem", models.TextField(blank=True, help_text="Why it cannot be placed in the history.")),
                (
                    "coverage_gap",
                    models.TextField(blank=True, help_text="Which of its missing fixes the watched window leaves out."),
                ),
                (
                    "parsers",
                    models.JSONField(default=dict, help_text="By surface, every parser name that its tree registers."),
                ),
                (
                    "candidate",
                    models.BooleanField(default=False, help_text="A release that the upgrade planner offers."),
                ),
                ("commit", models.CharField(blank=True, help_text="Where it stands in the history.", max_length=64)),
                (
                    "asked_at",
                    models.DateTimeField(blank=True, help_text="When somebody last checked it by hand.", null=True),
                ),
                (
                    "judged_with",
                    models.CharField(blank=True, help_text="A digest of what its verdicts rest on.", max_length=64),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("token", models.CharField(max_length=32)),
                ("host", models.CharField(max_length=300)),
                ("process", models.CharField(max_length=60)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                ("sequence", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(db_index=True)),
                ("kind", models.CharField(db_index=True, max_length=40)),
                ("actor", models.CharField(max_length=300)),
                ("summary", models.TextField()),
                ("body", models.TextField()),
                ("salt", models.CharField(max_length=32)),
                ("digest", models.CharField(max_length=64)),
                ("chain", models.CharField(max_length=64)),
            ],
            options={
                "ordering": ["sequence"],
            },
        ),
        migrations.CreateModel(
            name="LedgerHead",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sequence", models.BigIntegerField()),
                ("chain", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("profile", models.CharField(max_length=500)),
                (
                    "profile_text",
                    models.TextField(blank=True, help_text="A user's own profile, kept here for workers on any host."),
                ),
                (
                    "url",
                    models.TextField(help_text="A URL without its credentials, or the path of a local repository."),
                ),
                ("sealed_credentials", models.TextField(blank=True)),
                (
                    "since",
                    models.DateField(blank=True, help_text="As asked for. Empty lets the inventory decide.", null=True),
                ),
                ("branches", models.JSONField(blank=True, default=list)),
                (
                    "rolling",
                    models.BooleanField(default=False, help_text="From its profile: any later release is an upgrade."),
                ),
                ("paused", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "github",
                    models.CharField(
                        blank=True, help_text="`owner/name`, where it is hosted on GitHub.", max_length=200
                    ),
                ),
                (
                    "github_releases",
                    models.BooleanField(default=False, help_text="Whether release notes are read from GitHub."),
                ),
                ("sealed_github_token", models.TextField(blank=True)),
                (
                    "advisory_path",
                    models.TextField(blank=True, help_text="A folder, zip or repository of OSV records."),
                ),
                ("osv", models.BooleanField(default=False, help_text="Whether the OSV service is asked.")),
                ("next_sync_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_fetched_at", models.DateTimeField(blank=True, null=True)),
                ("last_synced_at", models.DateTimeField(blank=True, null=True)),
                ("newest_commit_at", models.DateTimeField(blank=True, null=True)),
                ("advisories_checked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "covered_since",
                    models.DateField(blank=True, help_text="Empty once synced means the whole history.", null=True),
                ),
                ("last_error", models.TextField(blank=True)),
                ("failing_since", models.DateTimeField(blank=True, null=True)),
                (
                    "warnings",
                    models.JSONField(blank=True, default=list, help_text="What the last sync could not read."),
                ),
                ("progress", models.CharField(blank=True, max_length=200)),
                (
                    "marks",
                    models.JSONField(blank=True, default=dict, help_text="What each stage of the sync last finished."),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Spell",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "scope",
                    models.CharField(
                        choices=[("read", "Read"), ("inventory", "Inventory"), ("write", "Write")], max_length=10
                    ),
                ),
                ("prefix", models.CharField(max_length=12)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_on", models.DateField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("email", "E-mail"),
                            ("slack", "Slack"),
                            ("webhook", "Webhook"),
                            ("admins", "E-mail to the admins"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "destination",
                    models.CharField(blank=True, help_text="The address, or the masked URL.", max_length=300),
                ),
                ("sealed_url", models.TextField(blank=True)),
                ("sealed_signing_secret", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "removed_at",
                    models.DateTimeField(blank=True, help_text="The row stays, for the delivery log.", null=True),
                ),
                ("last_sent_at", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.TextField(blank=True)),
                ("broken_since", models.DateTimeField(blank=True, null=True)),
                (
                    "paused_until",
                    models.DateTimeField(blank=True, help_text="From the receiver's Retry-After.", null=True),
                ),
                (
                    "person",
                    models.ForeignKey(
                        blank=True,
                        help_text="It gets only what they own.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="channels",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="AlertRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kinds", models.JSONField(blank=True, default=list)),
                (
                    "min_priority",
                    models.PositiveSmallIntegerField(
                        blank=True, choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")], null=True
                    ),
                ),
                ("runtime", models.CharField(blank=True, max_length=100)),
                (
                    "fix_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("memory-safety", "memory safety"),
                            ("parser", "parser"),
                            ("other-security", "other security"),
                        ],
                        max_length=20,
                    ),
                ),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("team", models.CharField(blank=True, max_length=200)),
                (
                    "cadence",
                    models.CharField(
                        choices=[("immediate", "At once"), ("daily", "Daily digest"), ("weekly", "Weekly digest")],
                        default="immediate",
                        max_length=10,
                    ),
                ),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("hour", models.PositiveSmallIntegerField(default=8)),
                ("weekday", models.PositiveSmallIntegerField(default=0, help_text="Monday is 0.")),
                (
                    "weekly_limit",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="After so many messages in 7 days, more of the same waits for a digest.",
                        null=True,
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules", to="tracker.channel"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Diff",
            fields=[
                (
                    "commit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="diff",
                        serialize=False,
                        to="tracker.commit",
                    ),
                ),
                (
                    "files",
                    models.JSONField(
                        help_text="Each has the fields of `upstreams.changes.FileChange`, hunks included."
                    ),
                ),
                ("files_left_out", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("patched", "patched"),
                            ("mitigated", "mitigated"),
                            ("accepted", "accepted"),
                            ("not_affected", "not affected"),
                        ],
                        max_length=20,
                    ),
                ),
                ("owner", models.CharField(blank=True, help_text="Who is accountable.", max_length=300)),
                ("recorded_at", models.DateTimeField()),
                ("decided_on", models.DateField()),
                ("reason", models.TextField()),
                ("until", models.DateField(blank=True, help_text="The last day on which it holds.", null=True)),
                ("control", models.TextField(blank=True)),
                (
                    "justification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("component_not_present", "The component is not present"),
                            ("vulnerable_code_not_present", "The faulty code is not present"),
                            ("vulnerable_code_not_in_execute_path", "The faulty code never runs"),
                            ("vulnerable_code_cannot_be_controlled_by_adversary", "No outsider's input reaches it"),
                            (
                                "inline_mitigations_already_exist",
                                "A built-in protection that cannot be switched off stops it",
                            ),
                        ],
                        max_length=60,
                    ),
                ),
                ("version", models.TextField(blank=True)),
                ("carried_patch", models.TextField(blank=True)),
                ("ticket", models.TextField(blank=True)),
                ("warnings", models.JSONField(blank=True, default=list)),
                (
                    "relied_on",
                    models.JSONField(blank=True, default=list, help_text="Each has a `context` and its `deployments`."),
                ),
                (
                    "recorded_by",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty where the system recorded it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("decision", "Decision"),
                            ("override", "Override"),
                            ("review", "Dismissal or reclassification"),
                            ("policy", "Policy"),
                            ("context", "Trust context"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("summary", models.TextField()),
                ("reason", models.TextField()),
                ("request", models.JSONField(default=dict, help_text="What is to be done on approval.")),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answered_at", models.DateTimeField(blank=True, null=True)),
                ("answer", models.TextField(blank=True)),
                (
                    "answered_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "decision",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approval",
                        to="tracker.decision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="The same on every attempt, so a receiver can drop repeats."
                    ),
                ),
                (
                    "cadence",
                    models.CharField(
                        choices=[("immediate", "At once"), ("daily", "Daily digest"), ("weekly", "Weekly digest")],
                        default="immediate",
                        max_length=10,
                    ),
                ),
                ("is_test", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "waiting"),
                            ("sent", "sent"),
                            ("failed", "failed"),
                            ("skipped", "not needed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                ("text", models.TextField(blank=True, help_text="What the latest attempt said.")),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="deliveries", to="tracker.channel"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("source", models.CharField(blank=True, max_length=200)),
                ("digest", models.CharField(blank=True, help_text="Empty where it is not pinned.", max_length=200)),
                ("template_hash", models.CharField(blank=True, max_length=64)),
                (
                    "earlier_template_hash",
                    models.CharField(blank=True, help_text="Set once the template has changed.", max_length=64),
                ),
                ("listed_by", models.CharField(max_length=20)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "deployment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="artifacts", to="tracker.deployment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("planned", "planned"),
                            ("awaiting_approval", "awaiting approval"),
                            ("patched", "patched"),
                            ("mitigated", "mitigated"),
                            ("accepted", "accepted"),
                            ("not_affected", "not affected"),
                            ("closed", "closed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")]),
                ),
                (
                    "provisional",
                    models.BooleanField(default=False, help_text="Ranked without the context that would settle it."),
                ),
                ("not_in_use", models.BooleanField(default=False)),
                ("baseline", models.BooleanField(default=False)),
                (
                    "version",
                    models.TextField(
                        help_text="The versions that the verdict is about, joined by a comma and a space."
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("fixed", "fixed"),
                            ("affected", "affected"),
                            ("not_affected", "not affected"),
                            ("unknown", "unknown"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "verification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("verified", "verified by the inventory"),
                            ("attested", "attested: a carried patch"),
                            ("unverified", "unverified: the inventory still shows an exposed version"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "remedy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("upgrade", "upgrade"),
                            ("await_release", "await the release"),
                            ("change_line", "change line"),
                            ("none_released", "none released"),
                        ],
                        max_length=15,
                    ),
                ),
                ("remedy_version", models.CharField(blank=True, max_length=200)),
                ("due", models.DateField(blank=True, help_text="The nearest deadline that still runs.", null=True)),
                (
                    "lapses_on",
                    models.DateField(blank=True, help_text="The last day of the decision, policy or plan.", null=True),
                ),
                ("factors", models.TextField(help_text="The reasons for the priority, one a line.")),
                ("cause", models.TextField(blank=True, help_text="Why it was closed or reopened.")),
                ("owner", models.CharField(blank=True, max_length=300)),
                (
                    "counted_from",
                    models.DateField(help_text="The day of detection, or the day on which it came into use."),
                ),
                ("decide_by", models.DateField(blank=True, null=True)),
                ("fix_by", models.DateField(blank=True, null=True)),
                ("baseline_target", models.DateField(blank=True, null=True)),
                (
                    "override",
                    models.PositiveSmallIntegerField(
                        blank=True, choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")], null=True
                    ),
                ),
                ("detected_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "last_act",
                    models.BigIntegerField(
                        db_default=0, default=0, help_text="The ledger entry of a person's latest act."
                    ),
                ),
                (
                    "approval",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.approval",
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.decision",
                    ),
                ),
                (
                    "deployment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="findings",
                        to="tracker.deployment",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="findings",
            field=models.ManyToManyField(
                help_text="Empty for a policy's decision.", related_name="decisions", to="tracker.finding"
            ),
        ),
        migrations.CreateModel(
            name="Fix",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.CharField(max_length=20, unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("dismissed", "Dismissed"),
                            ("unflagged", "No longer flagged"),
                            ("merged", "Merged"),
                        ],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("title", models.TextField()),
                (
                    "original",
                    models.CharField(blank=True, help_text="Empty for a fix known only from its note.", max_length=64),
                ),
                ("merged_at", models.DateTimeField(help_text="When upstream committed it, or else released its note.")),
                ("detected_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "fix_class",
                    models.CharField(
                        choices=[
                            ("memory-safety", "memory safety"),
                            ("parser", "parser"),
                            ("other-security", "other security"),
                        ],
                        max_length=20,
                    ),
                ),
                ("impact", models.CharField(blank=True, max_length=20)),
                ("serious", models.BooleanField(default=False)),
                ("score", models.FloatField(default=0)),
                ("surfaces", models.JSONField(default=list)),
                ("limits", models.JSONField(default=list, help_text="Each has a `kind` and a `value`.")),
                (
                    "reasons",
                    models.JSONField(default=list, help_text="Each has the fields of `detection.assessment.Reason`."),
                ),
                ("advisories", models.JSONField(default=list, help_text="The ids of advisories, CVEs first.")),
                (
                    "advisory_published_at",
                    models.DateTimeField(blank=True, help_text="Of its earliest advisory.", null=True),
                ),
                ("issues", models.JSONField(default=list, help_text="Such as `gh-123` or `bpo-123`.")),
                ("pulls", models.JSONField(default=list, help_text="The numbers of its pull requests.")),
                ("review_reason", models.TextField(blank=True)),
                (
                    "backlog",
                    models.BooleanField(default=False, help_text="Found by reading the past, so part of the baseline."),
                ),
                (
                    "match_pending",
                    models.BooleanField(default=True, help_text="It or its verdicts changed since it was matched."),
                ),
                (
                    "judged_with",
                    models.CharField(blank=True, help_text="A digest of what its verdicts rest on.", max_length=64),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="absorbed",
                        to="tracker.fix",
                    ),
                ),
                (
                    "related",
                    models.ManyToManyField(
                        blank=True, help_text="Follow-ups and other fixes under its issue.", to="tracker.fix"
                    ),
                ),
                (
                    "reviewed_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="fixes", to="tracker.source"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="finding",
            name="fix",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="findings", to="tracker.fix"
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("exposed", "A new fix exposes deployments"),
                            ("baseline", "A first sync, new deployments or a rescoring brought a backlog"),
                            ("raised", "A finding's priority rose"),
                            ("remedy_released", "A remedy has been released"),
                            ("advisory", "A fix got an advisory"),
                            ("assigned", "A finding was assigned"),
                            ("nearly_due", "A finding is nearly due"),
                            ("overdue", "A finding is overdue"),
                            ("reopened", "A finding was reopened"),
                            ("expiring", "An acceptance nears its expiry"),
                            ("approval_waiting", "An approval waits"),
                            ("source_failed", "A source has failed"),
                            ("source_quiet", "A source has gone quiet"),
                            ("inventory_stale", "Inventory is stale"),
                            ("inventory_gap", "A deployed version cannot be judged in full"),
                            ("channel_broken", "An alert channel is broken"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="An event whose key is known is not queued again.", max_length=200, unique=True
                    ),
                ),
                (
                    "batch",
                    models.CharField(db_index=True, help_text="Events of one batch share a message.", max_length=100),
                ),
                ("held", models.BooleanField(default=False, help_text="Its batch is still being written.")),
                ("deployments", models.JSONField(blank=True, default=list)),
                ("data", models.JSONField(blank=True, default=dict)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("routed_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                (
                    "fix",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="tracker.fix",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="tracker.source",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="commit",
            name="fix",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="commits",
                to="tracker.fix",
            ),
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField(blank=True)),
                ("ticket", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "finding",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comments",
                        to="tracker.finding",
                    ),
                ),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="comments", to="tracker.fix"
                    ),
                ),
            ],
            options={
                "ordering": ["at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="FixCommit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("original", "original"),
                            ("backport", "backport"),
                            ("revert", "revert"),
                            ("carrier", "part of a larger backport"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "link",
                    models.TextField(
                        blank=True, help_text="What ties it to the original, such as its cherry-pick trailer."
                    ),
                ),
                (
                    "commit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="tracker.commit"
                    ),
                ),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="tracker.fix"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="deployment",
            name="group",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="deployments",
                to="tracker.group",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="verified_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="decisions",
                to="tracker.import",
            ),
        ),
        migrations.CreateModel(
            name="Component",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("runtime", models.CharField(db_index=True, max_length=300)),
                ("version", models.CharField(max_length=200)),
                ("name", models.CharField(blank=True, help_text="As the file wrote it.", max_length=200)),
                ("ecosystem", models.TextField(blank=True)),
                ("purl", models.TextField(blank=True)),
                ("location", models.TextField(blank=True)),
                (
                    "listed_by",
                    models.CharField(default="table", help_text="The kinds of file that list it.", max_length=100),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "deployment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="components", to="tracker.deployment"
                    ),
                ),
                (
                    "ended_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ended",
                        to="tracker.import",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="started",
                        to="tracker.import",
                    ),
                ),
                (
                    "judged",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty where no source watches the runtime.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="components",
                        to="tracker.judgedversion",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="decisions", to="tracker.ledgerentry"
            ),
        ),
        migrations.CreateModel(
            name="LineStatus",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField(default=0)),
                ("line", models.CharField(max_length=50)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("fixed", "fixed"),
                            ("waiting", "waiting for a release"),
                            ("never_backported", "never backported"),
                            ("reverted", "reverted"),
                            ("not_affected", "not affected"),
                            ("unknown", "unknown"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "version",
                    models.CharField(
                        blank=True, help_text="The release from which the line has the fix.", max_length=200
                    ),
                ),
                ("released_on", models.DateField(blank=True, null=True)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("support", models.CharField(default="unknown", max_length=20)),
                ("reason", models.TextField(blank=True)),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lines", to="tracker.fix"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "deployments",
                    models.JSONField(
                        blank=True, default=list, help_text="Those of the event that the rules let through."
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="tracker.delivery"
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notices", to="tracker.event"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Patch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.CharField(max_length=64)),
                ("text", models.TextField()),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="patches", to="tracker.fix"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("date", models.DateField()),
                ("ticket", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cancelled_at", models.DateTimeField(blank=True, null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                ("deployments", models.ManyToManyField(related_name="plans", to="tracker.deployment")),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="plans", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="plans", to="tracker.judgedversion"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="finding",
            name="plan",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tracker.plan",
            ),
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "fix_class",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("memory-safety", "memory safety"),
                            ("parser", "parser"),
                            ("other-security", "other security"),
                        ],
                        max_length=20,
                    ),
                ),
                ("surface", models.CharField(blank=True, max_length=40)),
                (
                    "max_priority",
                    models.PositiveSmallIntegerField(
                        choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")], default=4
                    ),
                ),
                ("remedies", models.JSONField(blank=True, default=list)),
                ("environment", models.CharField(blank=True, max_length=100)),
                ("min_isolation", models.CharField(blank=True, max_length=30)),
                ("in_force_from", models.DateTimeField(blank=True, help_text="Empty until it is approved.", null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "decision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="policy", to="tracker.decision"
                    ),
                ),
                ("deployments", models.ManyToManyField(blank=True, related_name="policies", to="tracker.deployment")),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="policies",
                        to="tracker.group",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="policies",
                        to="tracker.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FindingChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("planned", "planned"),
                            ("awaiting_approval", "awaiting approval"),
                            ("patched", "patched"),
                            ("mitigated", "mitigated"),
                            ("accepted", "accepted"),
                            ("not_affected", "not affected"),
                            ("closed", "closed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")]),
                ),
                (
                    "provisional",
                    models.BooleanField(default=False, help_text="Ranked without the context that would settle it."),
                ),
                ("not_in_use", models.BooleanField(default=False)),
                ("baseline", models.BooleanField(default=False)),
                (
                    "version",
                    models.TextField(
                        help_text="The versions that the verdict is about, joined by a comma and a space."
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("fixed", "fixed"),
                            ("affected", "affected"),
                            ("not_affected", "not affected"),
                            ("unknown", "unknown"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "verification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("verified", "verified by the inventory"),
                            ("attested", "attested: a carried patch"),
                            ("unverified", "unverified: the inventory still shows an exposed version"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "remedy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("upgrade", "upgrade"),
                            ("await_release", "await the release"),
                            ("change_line", "change line"),
                            ("none_released", "none released"),
                        ],
                        max_length=15,
                    ),
                ),
                ("remedy_version", models.CharField(blank=True, max_length=200)),
                ("due", models.DateField(blank=True, help_text="The nearest deadline that still runs.", null=True)),
                (
                    "lapses_on",
                    models.DateField(blank=True, help_text="The last day of the decision, policy or plan.", null=True),
                ),
                ("factors", models.TextField(help_text="The reasons for the priority, one a line.")),
                ("cause", models.TextField(blank=True, help_text="Why it was closed or reopened.")),
                ("owner", models.CharField(blank=True, max_length=300)),
                (
                    "counted_from",
                    models.DateField(help_text="The day of detection, or the day on which it came into use."),
                ),
                ("decide_by", models.DateField(blank=True, null=True)),
                ("fix_by", models.DateField(blank=True, null=True)),
                ("baseline_target", models.DateField(blank=True, null=True)),
                (
                    "override",
                    models.PositiveSmallIntegerField(
                        blank=True, choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")], null=True
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "approval",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.approval",
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.decision",
                    ),
                ),
                (
                    "finding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="changes", to="tracker.finding"
                    ),
                ),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tracker.ledgerentry"
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.plan",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tracker.policy",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="finding",
            name="policy",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tracker.policy",
            ),
        ),
        migrations.CreateModel(
            name="PostureAssignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("gap", models.CharField(max_length=40)),
                ("due", models.DateField()),
                ("note", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("query", models.TextField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_views",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(db_index=True)),
                (
                    "deployment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="silences", to="tracker.deployment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.CharField(max_length=200)),
                ("line", models.CharField(max_length=50)),
                ("commit", models.CharField(max_length=64)),
                ("released_on", models.DateField()),
                ("prerelease", models.BooleanField(default=False)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="releases", to="tracker.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("score", models.FloatField(default=0)),
                ("relevant", models.BooleanField(default=False)),
                ("worth_a_look", models.BooleanField(default=False)),
                (
                    "assessment",
                    models.JSONField(
                        default=dict,
                        help_text="`fix_class`, `impact`, `serious`, `surfaces`, `limits` and `reasons`, as on a fix.",
                    ),
                ),
                (
                    "origin",
                    models.TextField(help_text="The file in the repository, or the address of the GitHub release."),
                ),
                ("text", models.TextField()),
                ("release", models.CharField(blank=True, help_text="Empty while unreleased.", max_length=200)),
                ("released_on", models.DateField(blank=True, null=True)),
                ("section", models.TextField(blank=True)),
                ("issue", models.CharField(blank=True, max_length=40)),
                ("pulls", models.JSONField(default=list)),
                ("advisories", models.JSONField(default=list, help_text="The ids that its text names.")),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="The same for one entry wherever it is listed.", max_length=40
                    ),
                ),
                (
                    "edition",
                    models.CharField(
                        blank=True, help_text="A digest of its file and of how that was read.", max_length=20
                    ),
                ),
                (
                    "fix",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="tracker.fix",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notes", to="tracker.source"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="judgedversion",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="tracker.source"
            ),
        ),
        migrations.AddField(
            model_name="commit",
            name="source",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="commits", to="tracker.source"
            ),
        ),
        migrations.CreateModel(
            name="Advisory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="Its CVE id if it has one.", max_length=200)),
                ("aliases", models.JSONField(default=list)),
                ("record_ids", models.JSONField(default=list)),
                ("summary", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("published_at", models.DateTimeField(blank=True, null=True)),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                ("first_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "references",
                    models.JSONField(default=dict, help_text="The commits, pull requests and issues that it names."),
                ),
                ("fixes", models.ManyToManyField(blank=True, related_name="advisory_records", to="tracker.fix")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="advisories", to="tracker.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StagedUpload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("file_name", models.TextField()),
                ("content", models.BinaryField()),
                ("options", models.JSONField(default=dict)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SyncRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True)),
                ("warnings", models.JSONField(blank=True, default=list)),
                ("commits_read", models.PositiveIntegerField(default=0)),
                ("commits_unreadable", models.PositiveIntegerField(default=0)),
                ("fixes_flagged", models.PositiveIntegerField(default=0)),
                ("newest_commit_at", models.DateTimeField(blank=True, null=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="tracker.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("planned", "planned"),
                            ("awaiting_approval", "awaiting approval"),
                            ("patched", "patched"),
                            ("mitigated", "mitigated"),
                            ("accepted", "accepted"),
                            ("not_affected", "not affected"),
                            ("closed", "closed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(choices=[(4, "critical"), (3, "high"), (2, "medium"), (1, "low")]),
                ),
                (
                    "provisional",
                    models.BooleanField(default=False, help_text="Ranked without the context that would settle it."),
                ),
                ("not_in_use", models.BooleanField(default=False)),
                ("baseline", models.BooleanField(default=False)),
                (
                    "version",
                    models.TextField(
                        help_text="The versions that the verdict is about, joined by a comma and a space."
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("fixed", "fixed"),
                            ("affected", "affected"),
                            ("not_affected", "not affected"),
                            ("unknown", "unknown"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "verification",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("verified", "verified by the inventory"),
                            ("attested", "attested: a carried patch"),
                            ("unverified", "unverified: the inventory still shows an exposed version"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "remedy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("upgrade", "upgrade"),
                            ("await_release", "await the release"),
                            ("change_line", "change line"),
                            ("none_released", "none released"),
                        ],
                        max_length=15,
                    ),
                ),
                ("remedy_version", models.CharField(blank=True, max_length=200)),
                ("due", models.DateField(blank=True, help_text="The nearest deadline that still runs.", null=True)),
                (
                    "lapses_on",
                    models.DateField(blank=True, help_text="The last day of the decision, policy or plan.", null=True),
                ),
                ("count", models.PositiveIntegerField()),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tallies", to="tracker.fix"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TemplateReview",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("template_hash", models.CharField(db_index=True, max_length=64)),
                ("approved", models.BooleanField()),
                ("note", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("fixed", "fixed"),
                            ("affected", "affected"),
                            ("not_affected", "not affected"),
                            ("unknown", "unknown"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "commit",
                    models.CharField(blank=True, help_text="The commit that the verdict rests on.", max_length=64),
                ),
                (
                    "remedy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("upgrade", "upgrade"),
                            ("await_release", "await the release"),
                            ("change_line", "change line"),
                            ("none_released", "none released"),
                        ],
                        max_length=15,
                    ),
                ),
                ("remedy_version", models.CharField(blank=True, max_length=200)),
                ("remedy_released_on", models.DateField(blank=True, null=True)),
                ("remedy_text", models.TextField(blank=True)),
                ("patch_applies", models.BooleanField(blank=True, null=True)),
                ("patch_note", models.TextField(blank=True)),
                (
                    "parsers",
                    models.JSONField(
                        default=dict, help_text="By surface, this version's parser names that the fix reaches."
                    ),
                ),
                (
                    "parsers_only",
                    models.BooleanField(default=False, help_text="The fix changes nothing but those parsers."),
                ),
                (
                    "fix",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="verdicts", to="tracker.fix"
                    ),
                ),
                (
                    "patch",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="verdicts",
                        to="tracker.patch",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="verdicts", to="tracker.judgedversion"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_at", None)), fields=("name",), name="one_channel_per_name"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["state", "due_at"], name="tracker_del_state_409887_idx"),
        ),
        migrations.AddConstraint(
            model_name="fixcommit",
            constraint=models.UniqueConstraint(fields=("fix", "commit"), name="one_part_per_fix_and_commit"),
        ),
        migrations.AddConstraint(
            model_name="deployment",
            constraint=models.UniqueConstraint(fields=("name", "environment"), name="one_deployment_per_environment"),
        ),
        migrations.AddConstraint(
            model_name="patch",
            constraint=models.UniqueConstraint(fields=("fix", "commit"), name="one_patch_per_fix_and_commit"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["deployment", "status"], name="tracker_fin_deploym_c48c79_idx"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("lapses_on__isnull", False)), fields=["lapses_on"], name="findings_that_lapse"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("assignee__isnull", False)),
                fields=["fix", "assignee"],
                name="findings_with_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(condition=models.Q(("plan__isnull", False)), fields=["plan"], name="findings_by_plan"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("policy__isnull", False)), fields=["policy"], name="findings_by_policy"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("approval__isnull", False)), fields=["approval"], name="findings_by_approval"
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(fields=("fix", "deployment"), name="one_finding_per_fix_and_deployment"),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(fields=("user", "name"), name="one_view_per_name"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("source", "version"), name="one_release_per_version"),
        ),
        migrations.AddConstraint(
            model_name="judgedversion",
            constraint=models.UniqueConstraint(fields=("source", "text"), name="one_judgement_per_version"),
        ),
        migrations.AddIndex(
            model_name="commit",
            index=models.Index(fields=["source", "-committed_at"], name="commits_newest_first"),
        ),
        migrations.AddConstraint(
            model_name="commit",
            constraint=models.UniqueConstraint(fields=("source", "sha"), name="one_commit_per_source"),
        ),
        migrations.AddConstraint(
            model_name="advisory",
            constraint=models.UniqueConstraint(fields=("source", "name"), name="one_advisory_per_source"),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(fields=("fix", "version"), name="one_verdict_per_fix_and_version"),
        ),
    ]
