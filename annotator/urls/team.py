"""The addresses of accounts, projects, the queue, reviews, practice and tokens."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path

from annotator.views.team import people, practice, projects, queue, reviews, signing_in, tokens

urlpatterns: list[URLPattern] = [
    path("sign-in/", signing_in.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("join/<str:token>/", people.join, name="join"),
    path("projects/<int:pk>/people/", people.members, name="people"),
    path("projects/<int:pk>/people/<int:user>/", people.member, name="member"),
    path("password/", people.ChangePassword.as_view(), name="change-password"),
    path("password/<str:uidb64>/<str:token>/", people.SetPassword.as_view(), name="set-password"),
    path("projects/new/", projects.create, name="new-project"),
    path("projects/<int:pk>/choose-codebook/", projects.choose_codebook, name="choose-codebook"),
    path("projects/<int:pk>/settings/", projects.configure, name="settings"),
    path("projects/<int:pk>/archive/", projects.archive, name="archive-project"),
    path("projects/<int:pk>/next/", queue.next_article, name="next"),
    path("projects/<int:pk>/queue/", queue.overview, name="queue"),
    path("projects/<int:pk>/queue/give/", queue.give, name="give"),
    path("projects/<int:pk>/queue/release/", queue.release, name="release"),
    path("articles/<int:pk>/take/", queue.take, name="take"),
    path("articles/<int:pk>/skip/", queue.skip, name="skip"),
    path("projects/<int:pk>/review/", reviews.next_review, name="next-review"),
    path("articles/<int:pk>/review/", reviews.review, name="review"),
    path("articles/<int:pk>/review/rule/", reviews.rule, name="rule"),
    path("articles/<int:pk>/review/send-back/", reviews.send_back, name="send-back"),
    path("projects/<int:pk>/practice/", practice.overview, name="practice"),
    path("projects/<int:pk>/practice/choose/", practice.choose, name="choose-practice"),
    path("articles/<int:pk>/for-practice/", practice.set_exercise, name="for-practice"),
    path("articles/<int:pk>/practise/", practice.start, name="practise"),
    path("work/<int:pk>/result/", practice.result, name="practice-result"),
    path("tokens/", tokens.token_list, name="tokens"),
    path("tokens/revoke/", tokens.revoke, name="revoke-token"),
]
