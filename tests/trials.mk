# Trials on other systems. They need root and the network, and take several minutes each.
# docs/install.md lists what each one shows.
TRIAL_PYTHON = $(abspath $(BIN))/python
RABBITMQ ?= $(VENV)-rabbitmq

.PHONY: trial-packages trial-picamera2 trial-rabbitmq

trial-packages: $(VENV)/.with-test
	@command -v mmdebstrap >/dev/null && command -v systemd-nspawn >/dev/null && command -v qemu-aarch64-static >/dev/null || { \
		$(APT_INSTALL) --no-install-recommends mmdebstrap systemd-container qemu-user-static; }

# bookworm, trixie or pip22. STEPS=install omits the upgrades and the reinstallation.
STEPS ?= all
trial-install-%: trial-packages
	$(AS_ROOT) tests/systemd/container_trial.sh $(TRIAL_PYTHON) $* $(STEPS)

# a53 or a76
trial-replay-%: trial-packages
	$(AS_ROOT) env CPU=$* tests/systemd/arm_trial.sh $(TRIAL_PYTHON)

trial-picamera2: trial-packages
	$(AS_ROOT) tests/hal/virtual_camera/trial.sh $(TRIAL_PYTHON)

$(RABBITMQ)/bin/rabbitmq-server:
	micromamba create --quiet --yes --prefix $(abspath $(RABBITMQ)) --channel conda-forge 'rabbitmq-server>=4'

trial-rabbitmq: $(VENV)/.with-test $(RABBITMQ)/bin/rabbitmq-server
	PATH="$(abspath $(RABBITMQ))/bin:$$PATH" $(TRIAL_PYTHON) -m pytest tests/e2e/rabbitmq_trial.py
