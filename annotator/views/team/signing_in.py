"""The sign-in page."""

from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError

from annotator.services.team import people


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        """Any case will do, since no two names differ in that alone."""
        typed: str = self.cleaned_data["username"]
        self.account = people.account_named(typed)
        return self.account.username if self.account else typed

    def get_invalid_login_error(self) -> Any:
        """Only someone who knows a deactivated account's password learns that it is one."""
        if self.account and not self.account.is_active and self.account.check_password(self.cleaned_data["password"]):
            return ValidationError("This account has been deactivated. Ask an admin of your project to reactivate it.")
        return ValidationError("That username and password do not match.")


class SignIn(LoginView):
    template_name, form_class = "team/people/sign_in.html", SignInForm
